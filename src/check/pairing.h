// Who meets whom in the next round. The members are hosts, or whole leaves.
#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "diagnose/localise/slow_pairs.h"

namespace walkdown::inline check {

struct PairingMember {
  std::optional<PartIndex> leaf;
  std::optional<PairStanding> standing;  // Empty until it has been tested.
  std::set<std::size_t> met;
};

// First the untested meet each other, within their leaf. A suspect then meets one that has passed, so those
// double in number with each round. No two pairs share a leaf's uplinks. Empty when nothing is left to learn.
std::vector<std::pair<std::size_t, std::size_t>> NextPairs(const std::vector<PairingMember>& members);

}  // namespace walkdown::inline check
