#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/verdict/verdict.h"

namespace walkdown::inline live {

// It throws, and belongs inside ReadingJson.
Verdict VerdictOfFirstFormat(const nlohmann::json& json);

}  // namespace walkdown::inline live
