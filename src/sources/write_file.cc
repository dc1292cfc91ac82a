#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "base/descriptor.h"
#include "base/text.h"
#include "sources/files.h"

// Each function here returns an error number, or 0.
namespace walkdown::inline sources {
namespace {

constexpr mode_t kOwnersMode = 0600;

// Where the links end, even if nothing is there yet. /dev/stdout ends at its descriptor under /proc.
std::filesystem::path FinalName(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code failure;
    const std::filesystem::path folder =
        std::filesystem::canonical(path.has_parent_path() ? path.parent_path() : ".", failure);
    if (failure) break;
    path = folder / path.filename();
    if (folder.native().starts_with("/proc/")) break;
    const std::filesystem::path target = std::filesystem::read_symlink(path, failure);
    if (failure) break;
    path = folder / target;
  }
  return path;
}

int WriteBytes(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor, bytes.begin(), bytes.size());
    if (size < 0 && errno != EINTR) return errno;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
  return 0;
}

int WriteStream(int descriptor, std::string_view bytes, Readers readers) {
  if (descriptor < 0) return errno;
  if (struct stat status{};
      readers == Readers::kOwner && ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
    ::fchmod(descriptor, kOwnersMode);
  return WriteBytes(descriptor, bytes);
}

int ReplaceFile(const std::filesystem::path& path, std::string_view bytes, std::optional<mode_t> mode) {
  const std::filesystem::path partial =
      path.parent_path() / fmt::format(".walkdown-{:08x}.partial", std::random_device()());
  const Descriptor file(
      ::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode ? kOwnersMode : 0666));
  if (!file) return errno;
  // Some file systems have no modes.
  if (mode) ::fchmod(*file, *mode);
  int failure = WriteBytes(*file, bytes);
  // NFS tells of a full disk only at the sync.
  if (failure == 0 && (::fsync(*file) != 0 || ::rename(partial.c_str(), path.c_str()) != 0)) failure = errno;
  if (failure != 0) ::unlink(partial.c_str());
  return failure;
}

// For a file that is mounted by itself, or whose folder is another user's. The room is taken first.
int OverwriteFile(const std::filesystem::path& path, std::string_view bytes, Readers readers) {
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) return EFBIG;
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || (readers == Readers::kOwner && ::fchmod(*file, kOwnersMode) != 0)) return errno;
  if (!bytes.empty() && ::fallocate(*file, FALLOC_FL_KEEP_SIZE, 0, std::ssize(bytes)) != 0 &&
      errno != EOPNOTSUPP)
    return errno;
  if (const int failure = WriteBytes(*file, bytes)) return failure;
  return ::ftruncate(*file, std::ssize(bytes)) == 0 && ::fsync(*file) == 0 ? 0 : errno;
}

int WriteNamed(const std::filesystem::path& path, std::string_view bytes, Readers readers) {
  // Opened anew, a redirected file would have another position, and a socket would not open.
  if (const std::optional<int> number = ParseInt(path.filename().native());
      number && path.parent_path() == fmt::format("/proc/{}/fd", ::getpid()))
    return WriteStream(*number, bytes, readers);
  std::optional<mode_t> mode;
  if (readers == Readers::kOwner) mode = kOwnersMode;
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) return errno == ENOENT ? ReplaceFile(path, bytes, mode) : errno;
  if (!S_ISREG(old.st_mode))
    return WriteStream(*Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), bytes, readers);
  if (::access(path.c_str(), W_OK) != 0) return errno;
  const int failure = ReplaceFile(path, bytes, mode.value_or(old.st_mode & ACCESSPERMS));
  const bool fixed = failure == EACCES || failure == EPERM || failure == EBUSY || failure == EROFS ||
                     path.native().starts_with("/proc/");
  return fixed ? OverwriteFile(path, bytes, readers) : failure;
}

}  // namespace

Result<void> WriteFile(const std::string& path, std::string_view bytes, Readers readers) {
  const int failure = WriteNamed(FinalName(path), bytes, readers);
  if (failure == 0) return {};
  return Failure(ErrorKind::kUnreadable, "cannot be written: " + std::generic_category().message(failure),
                 path);
}

}  // namespace walkdown::inline sources
