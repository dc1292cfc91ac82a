#include "sources/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "base/byte_stream.h"
#include "base/text.h"
#include "sources/archive.h"

namespace walkdown::inline sources {
namespace {

namespace fs = std::filesystem;

std::string LastSystemError() { return std::generic_category().message(errno); }

struct ListedFile {
  std::string file;
  SourceName name;
  std::string refusal;  // Why it is not to be opened, if so.
  int open_flags = 0;
};

// `top` is the folder that was named, with no link in its path.
void ListFolder(const fs::path& top, const fs::path& folder, const std::string& prefix,
                const std::string& location, std::vector<ListedFile>& files) {
  const auto refuse = [&](const std::string& path, std::string reason) {
    files.push_back({.name = {.path = path}, .refusal = std::move(reason)});
  };
  std::error_code failure;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, failure); !failure && at != fs::directory_iterator();
       at.increment(failure)) {
    entries.push_back(*at);
  }
  if (failure) refuse(prefix.empty() ? folder.string() : prefix, failure.message());
  std::ranges::sort(entries, {}, [](const fs::directory_entry& entry) -> std::string_view {
    return entry.path().native();
  });
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename().string();
    const std::string path = prefix + name;
    if (entry.is_regular_file(failure)) {
      // Whoever can write to the folder could else put any of the reader's files into a report.
      const bool linked = entry.is_symlink(failure);
      const fs::path file = linked ? fs::canonical(entry.path(), failure) : entry.path();
      if (linked && !file.native().starts_with((top / "").native())) {
        refuse(path, "a link out of the folder is not followed: name it on the command line");
        continue;
      }
      files.push_back({.file = file,
                       .name = {.path = path, .location = location + name, .member_prefix = path + "/"},
                       .open_flags = O_NOFOLLOW});
    } else if (!entry.is_directory(failure)) {
      refuse(path, failure ? failure.message() : "a pipe, socket or device, which could block for ever");
    } else if (entry.is_symlink(failure)) {
      refuse(path, "a link to a folder is not followed: name it on the command line");
    } else {
      ListFolder(top, entry.path(), path + "/", location + name + "/", files);
    }
  }
}

class PathReader {
 public:
  PathReader(const ReadCallbacks& callbacks, bool several) : callbacks_(callbacks), several_(several) {}

  void Read(const std::string& argument) {
    std::error_code ignored;
    const fs::path whole = fs::absolute(argument, ignored).lexically_normal();
    // With several arguments, "dmesg.txt" alone would not say which folder it is in.
    const std::string prefix = several_ ? (fs::path(argument) / "").string() : "";
    if (argument == "-") {
      ReadDescriptor(STDIN_FILENO, {.path = "-", .member_prefix = prefix}, callbacks_);
    } else if (fs::is_directory(argument, ignored)) {
      std::vector<ListedFile> files;
      ListFolder(fs::canonical(argument, ignored), argument, prefix,
                 ((whole / "").parent_path().filename() / "").string(), files);
      ReadFiles(files);
    } else {
      ReadFile({argument,
                {.path = argument,
                 .location = (whole.parent_path().filename() / whole.filename()).string(),
                 .member_prefix = prefix}},
               callbacks_);
    }
  }

  void ReadOfUser(const std::string& path, unsigned user) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    if (descriptor < 0 || ::fstat(descriptor, &status) != 0) {
      callbacks_.Deliver(Refused(path, LastSystemError()));
    } else if (!S_ISREG(status.st_mode) || status.st_uid != user) {
      callbacks_.Deliver(Refused(path, "it is not a regular file of the job's user"));
    } else {
      ReadDescriptor(descriptor,
                     {.path = path, .location = std::string(FileName(path)), .member_prefix = path + "/"},
                     callbacks_);
    }
    if (descriptor >= 0) ::close(descriptor);
  }

 private:
  // The callbacks see the files in order and on the calling thread, however many threads parse them.
  void ReadFiles(const std::vector<ListedFile>& files) {
    // Fewer files are read in a few milliseconds, or are so large that one at a time is kinder to memory.
    constexpr std::size_t kFilesForThreads = 256;
    // This may be a login node, with other users.
    constexpr unsigned kMostThreads = 4;
    if (files.size() < kFilesForThreads || callbacks_.keep || callbacks_.jobs ||
        callbacks_.allowance != nullptr) {
      for (const ListedFile& file : files) ReadFile(file, callbacks_);
      return;
    }
    std::vector<std::vector<Observations>> read(files.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&](const decltype(ReadCallbacks::progress)& progress) {
      std::size_t at = 0;
      const ReadCallbacks own{.source = [&](Observations source) { read[at].push_back(std::move(source)); },
                              .progress = progress};
      for (at = next++; at < files.size(); at = next++) ReadFile(files[at], own);
    };
    std::vector<std::future<void>> others;
    // Where no thread can be started, the work is deferred, and by then is done.
    while (others.size() + 1 < std::min(std::thread::hardware_concurrency(), kMostThreads))
      others.push_back(std::async(std::launch::async | std::launch::deferred, work, nullptr));
    work(callbacks_.progress);
    for (std::future<void>& other : others) other.get();
    if (callbacks_.progress) callbacks_.progress(files.back().name.path, bytes_);
    for (std::vector<Observations>& sources : read) {
      for (Observations& source : std::exchange(sources, {})) callbacks_.Deliver(std::move(source));
    }
  }

  void ReadFile(const ListedFile& listed, const ReadCallbacks& callbacks) {
    const int descriptor =
        listed.refusal.empty() ? ::open(listed.file.c_str(), O_RDONLY | O_CLOEXEC | listed.open_flags) : -1;
    if (descriptor < 0) {
      callbacks.Deliver(
          Refused(listed.name.path, listed.refusal.empty() ? LastSystemError() : listed.refusal));
      return;
    }
    ReadDescriptor(descriptor, listed.name, callbacks);
    ::close(descriptor);
  }

  void ReadDescriptor(int descriptor, const SourceName& name, const ReadCallbacks& callbacks) {
    ByteStream stream([&](std::span<char> buffer) -> Result<std::size_t> {
      ssize_t size = ::read(descriptor, buffer.data(), buffer.size());
      while (size < 0 && errno == EINTR) size = ::read(descriptor, buffer.data(), buffer.size());
      if (size < 0) return Failure(ErrorKind::kUnreadable, LastSystemError());
      bytes_ += static_cast<std::uint64_t>(size);
      if (callbacks.progress) callbacks.progress(name.path, bytes_);
      return static_cast<std::size_t>(size);
    });
    ReadUnpacking(stream, name, callbacks);
  }

  const ReadCallbacks& callbacks_;
  bool several_;
  std::atomic<std::uint64_t> bytes_ = 0;
};

}  // namespace

Result<void> ReadPaths(std::span<const std::string> paths, const ReadCallbacks& callbacks) {
  for (const std::string& path : paths) {
    if (path.empty()) return Failure(ErrorKind::kUsage, "a path is empty; is a shell variable not set?");
    if (path != "-" && ::access(path.c_str(), F_OK) != 0)
      return Failure(ErrorKind::kUnreadable, LastSystemError(), path);
  }
  PathReader reader(callbacks, paths.size() > 1);
  for (const std::string& path : paths) reader.Read(path);
  return {};
}

void ReadFileOfUser(const std::string& path, unsigned user, const ReadCallbacks& callbacks) {
  PathReader(callbacks, false).ReadOfUser(path, user);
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

}  // namespace walkdown::inline sources
