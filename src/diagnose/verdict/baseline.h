#pragma once

#include <optional>
#include <vector>

#include "diagnose/rule.h"
#include "diagnose/verdict/run_profile.h"
#include "model/verdict/verdict.h"

// A comparison with peers is blind to what they all share. A good run is not.
namespace walkdown::inline diagnose {

// By step time, or by nccl-tests. Empty unless the two runs are of one size and this one is clearly slower.
std::optional<Slowdown> BehindBaseline(const RunProfile& before, const RunProfile& after);

// Suspects for what got worse on most of the job's parts.
Judgements JudgeSharedFaults(const RuleInput& input, const RunProfile& before, const RunProfile& after);

// Only what both runs show is compared. `evidence` is that of the later run.
std::vector<Change> ChangesSince(RunProfile before, RunProfile after, const Evidence& evidence);

}  // namespace walkdown::inline diagnose
