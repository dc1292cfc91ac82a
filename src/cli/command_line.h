#pragma once

#include <string>
#include <vector>

#include "cli/console.h"

namespace walkdown::inline cli {

// `arguments` leaves out the program's name.
ExitStatus RunCommandLine(std::vector<std::string> arguments, const Console& console);

}  // namespace walkdown::inline cli
