#pragma once

#include <vector>

#include "diagnose/rule.h"

namespace walkdown {

struct Chain {
  std::vector<Hop> hops;
  std::vector<Fact> facts;  // How each hop is known.
};

// The walk from the job down to the suspect, with the wiring as it was at the suspect's onset.
Chain WalkDown(const Scene& scene, const Suspect& suspect);

}  // namespace walkdown
