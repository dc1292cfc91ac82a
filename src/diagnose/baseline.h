#pragma once

#include <optional>
#include <vector>

#include "diagnose/rule.h"
#include "model/verdict.h"

// A comparison with peers is blind to what they all share. A good run is not.
namespace walkdown {

// By step time, or by nccl-tests. Empty unless the two runs are of one size and this one is clearly slower.
std::optional<Slowdown> BehindBaseline(const Evidence& evidence, const Evidence& baseline);

// Suspects for what got worse on most of the job's parts.
void JudgeSharedFaults(const Scene& scene, const Evidence& baseline, Judgements& out);

// Only what both runs show is compared.
std::vector<Change> ChangesSince(const Evidence& baseline, const Evidence& evidence);

}  // namespace walkdown
