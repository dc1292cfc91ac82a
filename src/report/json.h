#pragma once

#include <string>

#include "model/evidence.h"
#include "model/injected.h"
#include "model/verdict.h"

namespace walkdown {

// Each is one document in ASCII, so that no character from a log can act on a terminal.
std::string VerdictJson(const Verdict& verdict);
std::string InventoryJson(const Evidence& evidence);
std::string InjectedJson(const std::vector<Injected>& faults);

}  // namespace walkdown
