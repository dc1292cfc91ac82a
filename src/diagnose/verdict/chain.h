#pragma once

#include <vector>

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

struct Chain {
  std::vector<Hop> hops;
  std::vector<Fact> facts;  // How each hop is known.
};

// The walk from the job down to the suspect, with the wiring as it was at the suspect's onset.
Chain WalkDown(const RuleInput& input, const Suspect& suspect);

// Everything above and below a part at that time: rank, GPU, NIC, port, link, and the NIC's queue.
Chain WholeChain(const Evidence& evidence, PartIndex part, std::optional<Time> at, bool with_ranks);

}  // namespace walkdown::inline diagnose
