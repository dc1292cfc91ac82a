#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The few things that the stores and the spool do with files. A failure is kUnavailable, and names the file.
namespace walkdown::inline base {

class File {
 public:
  static Result<File> OpenForAppending(const std::string& path);
  // Fails while another process holds the lock.
  static Result<File> Lock(const std::string& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  // Writes all of the bytes or, as far as the disk allows, none.
  Result<void> Append(std::string_view bytes);
  Result<void> Sync() const;

 private:
  File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

  std::string path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

Result<void> MakeFolder(const std::string& path);
// Makes the names in a folder durable.
Result<void> SyncFolder(const std::string& path);
// Sorted.
std::vector<std::string> NamesIn(const std::string& folder);
std::uint64_t BytesUnder(const std::string& path);
Result<std::string> ReadWholeFile(const std::string& path);
// After a crash, the file is whole or absent.
Result<void> WriteDurably(const std::string& folder, const std::string& name, std::string_view bytes);
void Remove(const std::string& path);
void Rename(const std::string& from, const std::string& to);

}  // namespace walkdown::inline base
