#pragma once

#include <string>
#include <vector>

#include "model/evidence/evidence.h"
#include "model/verdict/checkup.h"

namespace walkdown::inline survey {

// Measures what the telemetry covers. With no `expected` hosts, it counts against the scheduler's GPU nodes,
// and failing that against every host that a source names.
Checkup Examine(const Evidence& evidence, const std::vector<std::string>& expected);

}  // namespace walkdown::inline survey
