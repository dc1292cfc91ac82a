#pragma once

#include "sim/incident.h"
#include "sim/scraper.h"

namespace walkdown::inline sim {

// How `walkdown agent` would label the simulated fleet. A CI test holds two GPUs of the spare host.
class AgentLabels {
 public:
  explicit AgentLabels(const SimIncident& incident) : incident_(incident), fleet_(incident.fleet()) {}

  Target Host(int host) const;
  Target Gpu(Slot slot) const;
  Target Nic(Slot slot) const;
  // Adds the labels of the work on that GPU, and answers only while it runs.
  Target Working(const Target& target, Slot slot) const;

  bool IsTest(Slot slot) const { return slot.host == fleet_.job_hosts() && slot.gpu < 2; }
  bool Works(Slot slot, SimSeconds time) const;

 private:
  const SimIncident& incident_;
  const SimFleet& fleet_;
};

// The test moves data between its GPUs, and computes little.
inline constexpr double kTestUtilisation = 0.22;
inline constexpr double kTestNvlinkBytesPerSecond = 3.3e11;

}  // namespace walkdown::inline sim
