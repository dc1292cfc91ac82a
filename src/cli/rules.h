#pragma once

#include "cli/console.h"
#include "site/site_rules.h"

namespace walkdown::inline cli {

// From --rules, or else WALKDOWN_RULES, or else the usual file if it exists. Empty when there are none.
std::string PathOfSiteRules(const std::string& flag);

ExitStatus RunRulesTest(const std::string& path, bool json, const Console& console);

}  // namespace walkdown::inline cli
