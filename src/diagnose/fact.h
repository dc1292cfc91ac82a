#pragma once

#include <string>

#include "model/evidence/evidence.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline diagnose {

// One observation in words, with its value, what it was compared with, and where it can be read.
struct Fact {
  Layer layer{};
  std::string text;
  Origin origin;
};

// 'rank 3 on node06 logged "..."'
Fact Retell(const Graph& graph, const ProcessFailure& failure);

// Three significant digits, with k, M, G or T from 10,000 up.
std::string Figure(double value);
// "12%" for 0.12.
std::string Percent(double fraction);
// "14:03:10 UTC"
std::string ClockTime(Time time);

}  // namespace walkdown::inline diagnose
