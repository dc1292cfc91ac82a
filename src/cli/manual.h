#pragma once

#include <string>
#include <string_view>
#include <vector>

// The commands and flags as `--help` has them, for the manual page and the shells' completions.
namespace walkdown::inline cli {

struct Manual {
  struct Flag {
    std::string name;   // A positional argument's has no dashes.
    std::string value;  // Such as FILE. Empty when it takes none.
    std::string help;
    std::string usual;
    std::vector<std::string> choices;
  };

  struct Command {
    std::string name;
    std::string help;
    std::string footer;
    std::vector<Flag> flags;
  };

  std::string version;
  std::string help;
  std::vector<Command> commands;
};

// `format` is man, bash, zsh or fish.
std::string RenderManual(const Manual& manual, std::string_view format);

}  // namespace walkdown::inline cli
