// A package's bin/walkdown. It is linked statically, and starts lib/walkdown/walkdown.
//
// That program uses the host's C and C++ runtimes where they are new enough, since a vendor's GPU library may
// need them to be as new as the host's. Else it uses those in lib/walkdown/glibc. No variable is set for
// that, so the programs that walkdown starts get the environment that it got.
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace {

std::vector<char*> ArgumentsOf(std::vector<std::string>& words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  return arguments;
}

// The host's loader refuses a program whose symbols' versions it lacks.
bool StartsOnThisHost(const std::string& program) {
  posix_spawn_file_actions_t quiet{};
  posix_spawn_file_actions_init(&quiet);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&quiet, output, "/dev/null", O_WRONLY, 0);
  std::vector<std::string> words{program, "--version"};
  pid_t child = 0;
  int status = -1;
  // While SIGCHLD is ignored, the kernel discards the status.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  if (posix_spawn(&child, program.c_str(), &quiet, nullptr, ArgumentsOf(words).data(), environ) == 0)
    waitpid(child, &status, 0);
  std::ignore = std::signal(SIGCHLD, inherited);
  posix_spawn_file_actions_destroy(&quiet);
  return status == 0;
}

// It takes the place of LD_LIBRARY_PATH. Debian's loader does not know RHEL's folder.
std::string LibraryPath() {
  const char* const own = secure_getenv("LD_LIBRARY_PATH");
  return "$ORIGIN/glibc:" + (own == nullptr || *own == 0 ? "" : own + std::string(":")) + "/usr/lib64";
}

}  // namespace

int main(int count, char** arguments) {
  constexpr int kCouldNotRun = 2;
  std::error_code ignored;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the path's address as a number.
  const auto* const own_path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::filesystem::path folder =
      std::filesystem::canonical(own_path, ignored).parent_path().parent_path() / "lib/walkdown";
  const std::string program = folder / "walkdown";
  if (access(program.c_str(), X_OK) != 0) {
    std::perror(("walkdown: keep bin/ and lib/ side by side, as in the package: " + program).c_str());
    return kCouldNotRun;
  }
  if (StartsOnThisHost(program)) execv(program.c_str(), arguments);

  // The loader has the program's name, so that `ps` and `pkill` know the process.
  const std::span given(arguments, static_cast<std::size_t>(count));
  std::vector<std::string> words{
      folder / "glibc/walkdown", "--library-path", LibraryPath(), "--argv0", given.front(), program};
  words.insert(words.end(), given.begin() + 1, given.end());
  execv(words.front().c_str(), ArgumentsOf(words).data());
  std::perror(("walkdown: " + words.front()).c_str());
  return kCouldNotRun;
}
