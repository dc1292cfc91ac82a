#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "model/evidence.h"

namespace walkdown {

struct SourceArguments {
  std::vector<std::string> paths;
  std::string job;
  std::string host;
  std::string timezone;
};

// Reads and joins the sources, with progress on a terminal.
Result<Evidence> ReadEvidence(const SourceArguments& arguments, const Console& console);
// Whether any source was in a known format.
bool AnythingRead(const Evidence& evidence);

}  // namespace walkdown
