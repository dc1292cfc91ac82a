#include "process/child_guard.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

namespace walkdown::inline process {
namespace {

std::atomic<int> line_to_guard = -1;

// A negative group has ended.
void TellGuard(int group) {
  if (const int line = line_to_guard; line >= 0) ::send(line, &group, sizeof group, MSG_NOSIGNAL);
}

// It follows a fork, so it allocates nothing.
[[noreturn]] void GuardGroups(int line) {
  ::setsid();
  ::dup2(line, STDIN_FILENO);
  ::closefrom(STDIN_FILENO + 1);
  std::array<int, 4096> groups{};
  for (int told = 0; ::read(STDIN_FILENO, &told, sizeof told) == sizeof told;) {
    if (auto* const place = std::ranges::find(groups, told > 0 ? 0 : -told); place != groups.end())
      *place = std::max(told, 0);
  }
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (std::ranges::max(groups) == 0) break;
    if (signal == SIGKILL) ::poll(nullptr, 0, 1000);
    for (const int group : groups) {
      if (group > 0) ::kill(-group, signal);
    }
  }
  ::_exit(0);
}

}  // namespace

ChildGuard::Entry::Entry(int group) : group_(group) { TellGuard(group); }
ChildGuard::Entry::~Entry() { TellGuard(-group_); }

ChildGuard::ChildGuard() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  const Descriptor far_end(ends[0]);
  line_ = Descriptor(ends[1]);
  pid_ = ::fork();
  if (pid_ == 0) GuardGroups(*far_end);
  line_to_guard = *line_;
}

ChildGuard::~ChildGuard() {
  line_to_guard = -1;
  line_ = Descriptor();
  if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
}

}  // namespace walkdown::inline process
