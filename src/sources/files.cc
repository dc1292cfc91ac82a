#include "sources/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "base/byte_stream.h"
#include "sources/archive.h"

namespace walkdown {
namespace {

namespace fs = std::filesystem;

std::string LastSystemError() { return std::generic_category().message(errno); }

class PathReader {
 public:
  PathReader(const ReadCallbacks& callbacks, bool several) : callbacks_(callbacks), several_(several) {}

  void Read(const std::string& argument) {
    std::error_code ignored;
    const fs::path whole = fs::absolute(argument, ignored).lexically_normal();
    // With several arguments, "dmesg.txt" alone would not say which folder it is in.
    const std::string prefix = several_ ? (fs::path(argument) / "").string() : "";
    if (argument == "-") {
      ReadDescriptor(STDIN_FILENO, {.path = "-", .member_prefix = prefix});
    } else if (fs::is_directory(argument, ignored)) {
      ReadFolder(argument, prefix, ((whole / "").parent_path().filename() / "").string());
    } else {
      ReadFile(argument, {.path = argument,
                          .location = (whole.parent_path().filename() / whole.filename()).string(),
                          .member_prefix = prefix});
    }
  }

 private:
  void ReadFolder(const fs::path& folder, const std::string& prefix, const std::string& location) {
    std::error_code failure;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator at(folder, failure); !failure && at != fs::directory_iterator();
         at.increment(failure)) {
      entries.push_back(*at);
    }
    if (failure) callbacks_.Deliver(Refused(prefix.empty() ? folder.string() : prefix, failure.message()));
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename().string();
      const std::string path = prefix + name;
      if (entry.is_regular_file(failure)) {
        ReadFile(entry.path(), {.path = path, .location = location + name, .member_prefix = path + "/"});
      } else if (!entry.is_directory(failure)) {
        callbacks_.Deliver(Refused(
            path, failure ? failure.message() : "a pipe, socket or device, which could block for ever"));
      } else if (entry.is_symlink(failure)) {
        callbacks_.Deliver(Refused(path, "a link to a folder is not followed: name it on the command line"));
      } else {
        ReadFolder(entry.path(), path + "/", location + name + "/");
      }
    }
  }

  void ReadFile(const fs::path& file, const SourceName& name) {
    const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
      callbacks_.Deliver(Refused(name.path, LastSystemError()));
      return;
    }
    ReadDescriptor(descriptor, name);
    ::close(descriptor);
  }

  void ReadDescriptor(int descriptor, const SourceName& name) {
    ByteStream stream([&](std::span<char> buffer) -> Result<std::size_t> {
      ssize_t size = ::read(descriptor, buffer.data(), buffer.size());
      while (size < 0 && errno == EINTR) size = ::read(descriptor, buffer.data(), buffer.size());
      if (size < 0) return Failure(ErrorKind::kUnreadable, LastSystemError());
      bytes_ += static_cast<std::uint64_t>(size);
      if (callbacks_.progress) callbacks_.progress(name.path, bytes_);
      return static_cast<std::size_t>(size);
    });
    ReadUnpacking(stream, name, callbacks_);
  }

  const ReadCallbacks& callbacks_;
  bool several_;
  std::uint64_t bytes_ = 0;
};

}  // namespace

Result<void> ReadPaths(std::span<const std::string> paths, const ReadCallbacks& callbacks) {
  for (const std::string& path : paths) {
    if (path != "-" && ::access(path.c_str(), F_OK) != 0)
      return Failure(ErrorKind::kUnreadable, LastSystemError(), path);
  }
  PathReader reader(callbacks, paths.size() > 1);
  for (const std::string& path : paths) reader.Read(path);
  return {};
}

Result<std::string> ReadSmallFile(const std::string& path) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 20U;
  std::ifstream file(path, std::ios::binary);
  std::string bytes(kMostBytes, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (!file.eof())
    return Failure(ErrorKind::kUnreadable, file ? "the file is larger than 1 MiB" : LastSystemError(), path);
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

Result<void> WriteFile(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) return Failure(ErrorKind::kUnreadable, "cannot be written: " + LastSystemError(), path);
  return {};
}

}  // namespace walkdown
