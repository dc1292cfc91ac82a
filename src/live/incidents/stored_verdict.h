#pragma once

#include <string>

#include "base/result.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline live {

// Version 2, which holds every field.
std::string StoredVerdict(const Verdict& verdict);
// Reads either version.
Result<Verdict> ParseVerdict(const std::string& document);

}  // namespace walkdown::inline live
