#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/disk.h"

namespace walkdown {

// Checksummed frames in numbered files. Each start, and each Clear, begins a new file.
class WriteLog {
 public:
  WriteLog(std::string folder, bool fsync) : folder_(std::move(folder)), fsync_(fsync) {}

  // Visits the frames of earlier runs in order, with the number of their file. The torn end that a crash
  // leaves was never acknowledged, and is ignored. Other damage is skipped and told in `damage`, and its file
  // is kept beside the log.
  Result<void> Replay(const std::function<void(std::uint64_t file, std::string_view frame)>& visit,
                      std::vector<std::string>& damage);
  Result<void> Append(std::string_view frame);
  // May be called beside any other call.
  Result<void> Sync() const;
  // Once the frames are safe elsewhere.
  void Clear();

  std::uint64_t bytes() const { return bytes_; }

 private:
  std::string PathOf(std::uint64_t number) const;

  std::string folder_;
  bool fsync_;
  std::uint64_t number_ = 1;
  std::uint64_t bytes_ = 0;
  std::string buffer_;
  mutable std::mutex mutex_;  // Guards the pointer alone.
  std::shared_ptr<File> file_;
};

}  // namespace walkdown
