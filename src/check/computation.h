// One computation, run again and again on every NVIDIA GPU. It is both the test of results and the load.
#pragma once

#include <string>

#include "check/node_sampler.h"

namespace walkdown::inline check {

// What `walkdown check --compute` does, in a process of its own that can be killed. Returns a JSON document.
std::string ComputeOnEveryGpu(const std::string& root, Duration length);

// Notes the tests of results and, at that level, of load. The sampler watches the load.
void RunComputation(const CheckOptions& options, GpuVendor vendor, NodeSampler& sampler, Results& results);

}  // namespace walkdown::inline check
