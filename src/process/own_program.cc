#include "process/own_program.h"

#include <filesystem>
#include <string_view>

namespace walkdown::inline process {

std::string OwnProgram() {
  constexpr const char* kRunning = "/proc/self/exe";
  std::error_code ignored;
  const std::string folder = std::filesystem::read_symlink(kRunning, ignored).parent_path();
  for (const std::string_view inside : {"/lib/walkdown", "/lib/walkdown/glibc"}) {
    if (!folder.ends_with(inside)) continue;
    std::string launcher = folder.substr(0, folder.size() - inside.size()) + "/bin/walkdown";
    if (std::filesystem::exists(launcher, ignored)) return launcher;
  }
  return kRunning;
}

}  // namespace walkdown::inline process
