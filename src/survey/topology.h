#pragma once

#include <optional>

#include "model/evidence/evidence.h"
#include "model/verdict/topology.h"

// The questions of `topo`. With no time, each is asked of the latest state.
namespace walkdown::inline survey {

// The part's whole chain, and the ranks and jobs that go through it.
PartTrace TracePart(const Evidence& evidence, PartIndex part, std::optional<Time> at);

// Between two NICs, or the NICs of two ranks, GPUs or hosts.
Result<FlowPath> TraceFlow(const Evidence& evidence, PartIndex from, PartIndex to, std::optional<Time> at);

// The cables against their plan, and the spread of flows over equal-cost ports.
FabricSurvey SurveyFabric(const Evidence& evidence, std::optional<Time> at);

}  // namespace walkdown::inline survey
