#pragma once

#include <string_view>
#include "formats/parser.h"

namespace walkdown::inline formats {

// Whether a line, with or without a launcher's label, is the kernel's, syslog's or Fabric Manager's. Their
// messages resemble a job's. It is quick for any other line.
bool IsOfSystemLog(std::string_view text);

// For a log that is read as it is written.
extern const TextFormat kFollowedKernelLog;

}  // namespace walkdown::inline formats
