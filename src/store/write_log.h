#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "store/store_condition.h"

namespace walkdown::inline store {

// Checksummed frames in numbered files. Each start, and each Close, begins a new file.
//
// Each file has an index in the folder FOLDER-index. That says how much of the file was acknowledged, so that
// a cut one is noticed, and has a copy of what later frames depend on.
class WriteLog {
 public:
  // The version is that of the frame's file, from 1.
  using Visitor = std::function<void(std::string_view frame, int version)>;
  static constexpr int kVersion = 2;

  WriteLog(std::string folder, bool fsync) : folder_(std::move(folder)), fsync_(fsync) {}

  // Finds the files of earlier runs.
  Result<void> Open();
  // The files that are no longer written, the oldest first.
  std::vector<std::uint64_t> ClosedFiles() const;
  // Visits the copies in the index, and then the frames. The torn end that a crash leaves was never
  // acknowledged, and is ignored. Other damage is skipped and reported, and its file is kept beside the log.
  // May be called beside any other call.
  Result<void> Replay(std::uint64_t file, const Visitor& visit);

  // `shared` is the start of the frame that later ones cannot be read without.
  Result<void> Append(std::string_view frame, std::string_view shared = {});
  // Acknowledges what was appended. May be called beside any other call.
  Result<void> Sync();
  Result<void> Close();
  // Once the frames are safe elsewhere. The file is closed, and Drop may be called beside any other call.
  void Drop(std::uint64_t file);
  void Clear();

  std::uint64_t bytes() const { return bytes_; }
  StoreCondition& condition() { return condition_; }

 private:
  struct OpenFile;

  std::string IndexFolder() const { return folder_ + "-index"; }
  std::string PathOf(std::uint64_t number) const;
  std::string IndexPathOf(std::uint64_t number) const;
  Result<void> Begin();
  Result<void> Write(std::string_view frame, std::string_view shared);
  Result<void> ReportDamaged(const std::string& path, const std::string& what);

  std::string folder_;
  bool fsync_;
  std::uint64_t number_ = 1;
  std::uint64_t bytes_ = 0;
  std::string buffer_;
  StoreCondition condition_;
  std::mutex mutex_;  // Guards the pointer alone.
  std::shared_ptr<OpenFile> file_;
};

}  // namespace walkdown::inline store
