// The spans of one rank's profiler trace, and what they add up to in each step.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/observations/observations.h"

namespace walkdown::inline formats {

// In microseconds, on the clock of the trace. There are millions.
struct TraceSpan {
  double start = 0;
  float length = 0;
  std::uint32_t name = 0;  // A position in TraceSpans::names. For a collective, that of its group.
  std::uint32_t key = 0;   // A GPU kernel's correlation with its launch; a host operator's thread.
  std::uint32_t line = 0;

  double end() const { return start + length; }
};

struct TraceSpans {
  std::deque<std::string> names;
  std::map<int, TraceSpan> steps;  // By number.
  std::deque<TraceSpan> kernels;
  std::deque<TraceSpan> operators;
  std::deque<TraceSpan> loading;
  std::deque<TraceSpan> gpu_collectives;
  std::deque<TraceSpan> host_collectives;
  std::deque<std::pair<std::uint32_t, double>> launches;  // When each correlation was launched.
};

// The records have no subject yet, and the collectives no member.
struct TracedSteps {
  std::vector<Reported<WorkDetail>> work;
  std::vector<Reported<CollectiveDetail>> collectives;
};

// A trace that marks no steps is one step.
TracedSteps SumSteps(TraceSpans spans);

}  // namespace walkdown::inline formats
