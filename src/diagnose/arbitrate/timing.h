// Whether a suspect's time fits the symptom's.
#pragma once

#include <optional>

#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

bool FitsStop(const RuleInput& input, const Suspect& suspect);
// A GPU or a host of the job says that it failed, just as the job stopped.
bool FailedUnderTheJob(const RuleInput& input, const Suspect& suspect);
// The moment at which the work slowed that lies nearest the suspect's onset, if one is near enough.
std::optional<Time> FittingShift(const RuleInput& input, const Suspect& suspect);
// What interrupts traffic shows as single long steps.
bool FitsStalls(const RuleInput& input, const Suspect& suspect);
// For a fault that no job escapes: whether the evidence leaves room for it to have hurt this one.
bool HarmUnrefuted(const RuleInput& input, const Suspect& suspect);
bool BeganAfterTheEnd(const RuleInput& input, const Suspect& suspect);
// How near it began to `symptom_onset`, and whether the clocks are good enough for that to count.
Ground GroundOfTime(const RuleInput& input, const Suspect& suspect, Time symptom_onset);

}  // namespace walkdown::inline diagnose
