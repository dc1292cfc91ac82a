#include "base/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

namespace walkdown::inline base {
namespace {

namespace fs = std::filesystem;

std::unexpected<Error> SystemFailure(const std::string& path) {
  return Failure(ErrorKind::kUnavailable, std::generic_category().message(errno), path);
}

}  // namespace

Result<File> File::OpenForAppending(const std::string& path) {
  File file(path, ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (file.descriptor_ < 0) return SystemFailure(path);
  file.size_ = ::lseek(file.descriptor_, 0, SEEK_END);
  return file;
}

Result<File> File::Lock(const std::string& path) {
  Result<File> file = OpenForAppending(path);
  if (file && ::flock(file->descriptor_, LOCK_EX | LOCK_NB) != 0)
    return Failure(ErrorKind::kUnavailable, "another walkdown is using this folder",
                   fs::path(path).parent_path());
  return file;
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)), size_(other.size_) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

Result<void> File::Append(std::string_view bytes) {
  std::int64_t end = size_;
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.begin(), bytes.size(), end);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const std::unexpected<Error> failure = SystemFailure(path_);
      // Should this fail too, the next write still starts at the old end.
      std::ignore = ::ftruncate(descriptor_, size_);
      return failure;
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
    end += written;
  }
  size_ = end;
  return {};
}

Result<void> File::Sync() const {
  if (::fdatasync(descriptor_) != 0) return SystemFailure(path_);
  return {};
}

Result<void> MakeFolder(const std::string& path) {
  std::error_code failure;
  // Logs and traces may hold secrets.
  if (fs::create_directories(path, failure)) fs::permissions(path, fs::perms::owner_all, failure);
  if (failure) return Failure(ErrorKind::kUnavailable, failure.message(), path);
  return {};
}

Result<void> SyncFolder(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  Result<void> synced;
  if (descriptor < 0 || ::fsync(descriptor) != 0) synced = SystemFailure(path);
  if (descriptor >= 0) ::close(descriptor);
  return synced;
}

std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure); !failure && at != fs::directory_iterator();
       at.increment(failure))
    names.push_back(at->path().filename());
  std::ranges::sort(names);
  return names;
}

std::uint64_t BytesUnder(const std::string& path) {
  std::error_code failure;
  std::uint64_t bytes = fs::file_size(path, failure);
  if (!failure) return bytes;
  bytes = 0;
  for (const std::string& name : NamesIn(path)) bytes += BytesUnder(fs::path(path) / name);
  return bytes;
}

Result<std::string> ReadWholeFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return SystemFailure(path);
  std::string bytes(BytesUnder(path), '\0');
  if (!file.read(bytes.data(), std::ssize(bytes))) return SystemFailure(path);
  return bytes;
}

Result<void> WriteDurably(const std::string& folder, const std::string& name, std::string_view bytes) {
  const std::string path = folder + "/" + name;
  const std::string partial = path + ".partial";
  Remove(partial);
  Result<File> file = File::OpenForAppending(partial);
  Result<void> written = IfOk(file, [&] { return file->Append(bytes); });
  if (written) written = file->Sync();
  if (written && ::rename(partial.c_str(), path.c_str()) != 0) written = SystemFailure(path);
  Remove(partial);
  return written ? SyncFolder(folder) : written;
}

void Remove(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void Rename(const std::string& from, const std::string& to) {
  std::error_code ignored;
  fs::rename(from, to, ignored);
}

}  // namespace walkdown::inline base
