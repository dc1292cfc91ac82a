#pragma once

#include "site/site_rules.h"

namespace walkdown::inline site {

// Gives the example to the readers that real files go through. Returns what went wrong, or nothing. Its rules
// must be in use.
std::string WhyExampleFails(const RuleExample& example);

}  // namespace walkdown::inline site
