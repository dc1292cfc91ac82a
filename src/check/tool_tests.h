// The tests that other programs run, on an idle node. One that is absent, busy or late is never a fault.
#pragma once

#include <vector>

#include "check/node_sampler.h"
#include "collect/host_files.h"

namespace walkdown::inline check {

// With the GPUs numbered as their vendor's own tool numbers them, whatever a job was given.
CommandResult RunOnAllGpus(const std::vector<std::string>& command, Duration deadline);

void RunDiagnostic(GpuVendor vendor, CheckLevel level, Results& results);
void TimeCopies(GpuVendor vendor, Results& results);
void TimeAllReduce(std::size_t gpus, Results& results);
void TimeRdmaLoopback(const std::string& root, const std::vector<RdmaPort>& ports, Results& results);

}  // namespace walkdown::inline check
