#pragma once

#include <vector>

#include "model/evidence/evidence.h"
#include "model/verdict/chart.h"

namespace walkdown::inline survey {

struct RankLateness {
  PartIndex rank{};  // Or its host, where no source names the rank.
  Trace seconds;     // The most that it kept another waiting, in each stretch.
};

struct LatenessMap {
  std::vector<Time> times;  // The end of each stretch.
  std::vector<RankLateness> rows;
  std::size_t ranks = 0;  // Of more than `most`, the rows are those of the latest.
};

// From the collectives, or else from the ranks' own timings. It is a picture, and accuses no one.
LatenessMap MapLateness(const Evidence& evidence, std::size_t most);

}  // namespace walkdown::inline survey
