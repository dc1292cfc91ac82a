// One file implements each command. Their flags are in command_line.cc, the only file that includes CLI11.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/read_evidence.h"
#include "sim/simulate.h"

namespace walkdown {

struct SimArguments {
  std::string folder;
  std::vector<std::string> faults;
  Scenario scenario;
};

ExitStatus RunExplain(const SourceArguments& arguments, bool json, const Console& console);
ExitStatus RunInspect(const SourceArguments& arguments, bool json, const Console& console);
ExitStatus RunSim(SimArguments arguments, bool json, const Console& console);
ExitStatus RunDemo(bool json, const Console& console);

}  // namespace walkdown
