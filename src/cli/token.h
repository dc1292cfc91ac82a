#pragma once

#include <string>

#include "cli/console.h"

namespace walkdown::inline cli {

struct TokenArguments {
  std::string hosts;
  std::string secret_file;
  std::string out;
};

ExitStatus RunToken(const TokenArguments& arguments, bool json, const Console& console);

}  // namespace walkdown::inline cli
