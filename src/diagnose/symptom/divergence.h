#pragma once

#include <optional>

#include "diagnose/symptom/symptom.h"

namespace walkdown::inline diagnose {

// Whether the last steps have a loss or gradients that are no numbers. With `stopped`, no more steps will
// come.
std::optional<Divergence> FindDivergence(const Evidence& evidence, bool stopped);

}  // namespace walkdown::inline diagnose
