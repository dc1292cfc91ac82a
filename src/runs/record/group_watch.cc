#include "runs/record/group_watch.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>

#include "base/host_fs.h"
#include "collect/collector.h"
#include "runs/record/output_copy.h"

namespace walkdown::inline runs {
namespace {

// systemd and Slurm signal a job's processes one after the other, within this time.
constexpr Duration kOneSending = 50ms;
constexpr int kAnswerMilliseconds = 2000;

// `pkill walkdown` means the wrapper alone, and must not look like a signal to the group.
void TakeOwnName() {
  constexpr std::string_view kName = "signal-watch";
  ::prctl(PR_SET_NAME, kName.data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const std::span arguments(program_invocation_name,
                            HostFs("/").Read("proc/self/cmdline").value_or("").size());
  std::ranges::fill(arguments, '\0');
  if (arguments.size() > kName.size()) std::ranges::copy(kName, arguments.begin());
}

// A question is one byte with a signal's number, and its answer one byte. The signals stay blocked.
[[noreturn]] void AnswerQuestions(const Descriptor& questions, const Descriptor& answers) {
  ::dup2(*questions, STDIN_FILENO);
  ::dup2(*answers, STDOUT_FILENO);
  ::closefrom(STDERR_FILENO);
  TakeOwnName();
  std::map<int, Duration> got;
  for (unsigned char signal = 0; ::read(STDIN_FILENO, &signal, 1) == 1;) {
    // Two that were pending together are one here, and may have been two for the wrapper.
    bool also = got.contains(signal) && SteadyTime() - got[signal] < kOneSending;
    sigset_t one{};
    sigaddset(&one, signal);
    const timespec patience{.tv_nsec = also ? 0 : kOneSending / 1ns};
    if (::sigtimedwait(&one, nullptr, &patience) == signal) {
      got[signal] = SteadyTime();
      also = true;
    }
    if (!WriteAll(STDOUT_FILENO, also ? "y" : "n")) break;
  }
  std::_Exit(0);
}

}  // namespace

GroupWatch::GroupWatch() {
  Pipe questions;
  Pipe answers;
  pid_ = questions && answers ? ::fork() : -1;
  if (pid_ == 0) AnswerQuestions(questions.read, answers.write);
  questions_ = std::move(questions.write);
  answers_ = std::move(answers.read);
}

GroupWatch::~GroupWatch() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool GroupWatch::AlsoGot(int signal) {
  const auto question = static_cast<unsigned char>(signal);
  char answer = 'n';
  pollfd waiting{*answers_, POLLIN};
  // A late answer would be taken for the next question's.
  answering_ = answering_ && ::write(*questions_, &question, 1) == 1 &&
               ::poll(&waiting, 1, kAnswerMilliseconds) == 1 && ::read(*answers_, &answer, 1) == 1;
  return answer == 'y';
}

}  // namespace walkdown::inline runs
