#include "runs/record/output_copy.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

namespace walkdown::inline runs {
namespace {

// A longer line is logged in parts.
constexpr std::size_t kLongestUnendedLine = std::size_t{256} << 10U;

}  // namespace

Pipe::Pipe() {
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  // A caller may have closed a standard stream, whose number these must not take.
  for (const auto& [end, into] : {std::pair(ends[0], &read), std::pair(ends[1], &write)}) {
    const Descriptor low(end);
    *into = Descriptor(::fcntl(end, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  }
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor, bytes.data(), bytes.size());
    if (size >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    } else if (pollfd waiting{descriptor, POLLOUT}; errno == EAGAIN) {
      ::poll(&waiting, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

OutputCopy::OutputCopy(const std::string& log)
    : capped_([this](std::string_view bytes) {
        if (log_ && !WriteAll(*log_, bytes)) log_ = Descriptor();
      }) {
  struct stat last{};
  for (const int number : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status{};
    if (::fstat(number, &status) != 0 || ::isatty(number) != 0) continue;
    if (streams_.empty() || status.st_dev != last.st_dev || status.st_ino != last.st_ino)
      streams_.emplace_back();
    streams_.back().numbers.push_back(number);
    last = status;
  }
  std::erase_if(streams_, [](const Stream& stream) { return !stream.pipe; });
  const Descriptor file(
      streams_.empty() ? -1 : ::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  log_ = Descriptor(::fcntl(*file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

void OutputCopy::Redirect() const {
  for (const Stream& stream : streams_) {
    for (const int number : stream.numbers) ::dup2(*stream.pipe.write, number);
  }
}

void OutputCopy::CloseCommandEnds() {
  for (Stream& stream : streams_) stream.pipe.write = Descriptor();
}

void OutputCopy::Keep(Stream& stream, std::string_view bytes) {
  if (!log_) return;
  std::string& held = stream.unended;
  held += bytes;
  std::size_t size = bytes.find_last_of("\n\r") + 1;
  if (size != 0) {
    size += held.size() - bytes.size();
  } else if (held.size() > kLongestUnendedLine) {
    // Behind a field's end, no name is parted from its value.
    const std::size_t field = held.find_last_of(",;|");
    size = field != std::string::npos && field > held.size() / 2 ? field + 1 : held.size();
  }
  capped_.Add(stream.redactor.Redact(std::string_view(held).substr(0, size)));
  held.erase(0, size);
}

std::size_t OutputCopy::CopyFrom(Stream& stream) {
  static std::array<char, std::size_t{1} << 16U> buffer;
  const ssize_t size = ::read(*stream.pipe.read, buffer.data(), buffer.size());
  if (size < 0 && errno == EINTR) return 0;
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  Keep(stream, bytes);
  // When the reader has gone, the command finds its own pipe broken, as it would have.
  if (bytes.empty() || !WriteAll(stream.numbers.front(), bytes)) stream.pipe.read = Descriptor();
  return bytes.size();
}

void OutputCopy::CopyUntil(const Descriptor& woken) {
  constexpr int kLookAgainMilliseconds = 1000;
  std::vector<pollfd> waiting;
  for (const Stream& stream : streams_) waiting.push_back({*stream.pipe.read, POLLIN});
  waiting.push_back({*woken, POLLIN});
  if (::poll(waiting.data(), waiting.size(), kLookAgainMilliseconds) <= 0) return;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (waiting[i].revents != 0) CopyFrom(streams_[i]);
  }
}

void OutputCopy::Finish() {
  for (Stream& stream : streams_) {
    int held = 0;
    if (stream.pipe.read) ::ioctl(*stream.pipe.read, FIONREAD, &held);
    for (std::size_t copied = 0; stream.pipe.read && std::cmp_less(copied, held);) copied += CopyFrom(stream);
    if (pollfd waiting{*stream.pipe.read, POLLIN}; ::poll(&waiting, 1, 0) > 0 && waiting.revents == POLLHUP)
      stream.pipe.read = Descriptor();
  }
  for (Stream& stream : streams_) capped_.Add(stream.redactor.Redact(stream.unended));
  capped_.Finish();
  log_ = Descriptor();
  const auto open = [&] {
    return std::ranges::any_of(streams_, [](const Stream& stream) { return static_cast<bool>(stream.pipe); });
  };
  if (!open() || ::fork() != 0) return;
  while (open()) CopyUntil(Descriptor());
  std::_Exit(0);
}

}  // namespace walkdown::inline runs
