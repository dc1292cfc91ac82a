// Which end of the slow transfers between pairs of hosts is to blame. Only one that is slow with two partners
// is, and only once one of those has been fast with another.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/evidence/evidence.h"

namespace walkdown::inline diagnose {

// From the best to the worst, but for a blamed one, which needs no further test.
enum class PairStanding : std::uint8_t { kPassed, kBlamed, kSuspect };

// One direction of a NIC, or of a leaf's uplinks to one spine or to any.
struct PairEnd {
  PartIndex part{};
  std::optional<PartIndex> spine;
  bool sends = false;

  auto operator<=>(const PairEnd&) const = default;
};

struct PairTrial {
  PairEnd from;
  PairEnd to;
  bool slow = false;
  double usual_bytes_per_second = 0;
  const Transfer* shown = nullptr;  // The one that stands for it.
};

struct PairRecord {
  PairStanding standing = PairStanding::kSuspect;
  std::vector<PairTrial> slow;
};

struct PairFindings {
  std::map<PairEnd, PairRecord> nics;
  std::map<PairEnd, PairRecord> uplinks;
  bool has_reference = false;  // Otherwise there was nothing to compare any speed with.
};

PairFindings FindSlowPairs(const Evidence& evidence);

// The switch that a NIC is cabled to, or else the one above its host.
std::optional<PartIndex> LeafOfNic(const Graph& graph, PartIndex nic);
// The links from the leaf to other switches, or only to that one.
std::vector<PartIndex> UplinksOf(const Graph& graph, PartIndex leaf, std::optional<PartIndex> spine);

}  // namespace walkdown::inline diagnose
