#pragma once

#include <string>

#include "model/evidence.h"
#include "model/verdict.h"

namespace walkdown {

// The answer is in the first five lines.
std::string VerdictText(const Verdict& verdict, bool colour);
std::string InventoryText(const Evidence& evidence, bool colour);

}  // namespace walkdown
