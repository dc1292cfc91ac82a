#pragma once

#include "diagnose/symptom/pace.h"

namespace walkdown::inline diagnose {

// Fills in whether, when and with which errors the work stopped.
void FindStop(const Evidence& evidence, const std::optional<Activity>& activity, Symptom& symptom);

}  // namespace walkdown::inline diagnose
