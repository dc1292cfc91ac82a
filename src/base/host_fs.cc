#include "base/host_fs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/disk.h"
#include "base/text.h"

namespace walkdown::inline base {
namespace {

constexpr std::size_t kLargestFile = std::size_t{16} << 20U;
constexpr std::size_t kMostOpen = 2048;

// Any other file may be replaced by a new one of its name.
bool IsTheKernels(const Descriptor& file) {
  struct statfs system{};
  return ::fstatfs(*file, &system) == 0 &&
         (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC);
}

Descriptor Open(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

Result<std::string_view> HostFs::ReadFrom(const Descriptor& file, const std::string& path) {
  if (!file) return KernelFailure(errno, Path(path));
  // sysfs gives an attribute whole, and asks the hardware again for a read at its end.
  const bool at_once = path.starts_with("sys/");
  std::size_t size = 0;
  while (true) {
    if (size == buffer_.size()) buffer_.resize(std::max<std::size_t>(2 * size, 8192));
    const ssize_t more = ::pread(*file, &buffer_[size], buffer_.size() - size, static_cast<off_t>(size));
    if (more < 0) return KernelFailure(errno, Path(path));
    size += static_cast<std::size_t>(more);
    if (more == 0 || (at_once && size < buffer_.size())) return std::string_view(buffer_).substr(0, size);
    if (size >= kLargestFile) return Failure(ErrorKind::kTooLarge, "it is larger than 16 MiB", Path(path));
  }
}

Result<std::string_view> HostFs::Read(const std::string& path) {
  const std::string whole = Path(path);
  return ReadFrom(Open(whole), path);
}

Result<std::string_view> HostFs::Poll(const std::string& path) {
  if (const auto known = open_.find(path); known != open_.end()) {
    if (Result<std::string_view> text = ReadFrom(known->second, path)) return text;
    // Its device may have been removed and added again.
    open_.erase(known);
  }
  const std::string whole = Path(path);
  Descriptor file = Open(whole);
  Result<std::string_view> text = ReadFrom(file, path);
  if (open_.size() >= kMostOpen) open_.clear();
  if (text && IsTheKernels(file)) open_.emplace(path, std::move(file));
  return text;
}

Result<double> HostFs::PollNumber(const std::string& path) {
  TRY_ASSIGN(const std::string_view text, Poll(path));
  if (const std::optional<double> number = ParseQuantity(Trim(text))) return *number;
  // InfiniBand's way to say that a port has no such counter.
  return Failure(text.starts_with("N/A") ? ErrorKind::kNotFound : ErrorKind::kMalformed,
                 fmt::format(R"(expected a number, found "{}")", Excerpt(Trim(text))), Path(path));
}

std::string HostFs::Text(const std::string& path) { return std::string(Trim(Read(path).value_or(""))); }

std::string HostFs::LinkTarget(const std::string& path) const {
  std::error_code ignored;
  return std::filesystem::read_symlink(Path(path), ignored);
}

std::vector<std::string> HostFs::Names(const std::string& folder) const { return NamesIn(Path(folder)); }

bool HostFs::Exists(const std::string& path) const { return ::access(Path(path).c_str(), F_OK) == 0; }

std::optional<double> NumberAfter(std::string_view text, std::string_view key) {
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at == 0 || IsSpace(text[at - 1]))
      return ParseQuantity(Trim(Before(text.substr(at + key.size()), "\n")));
  }
  return std::nullopt;
}

}  // namespace walkdown::inline base
