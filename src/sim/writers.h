// Each writes one layer's files in the format of the real tool.
#pragma once

#include <string>

#include "sim/incident.h"

namespace walkdown {

void WriteInventory(const Incident& incident, const AppendToFile& append);
void WriteJobLog(const Incident& incident, const AppendToFile& append);
void WriteCollectives(const Incident& incident, const AppendToFile& append);
void WriteMetrics(const Incident& incident, const AppendToFile& append);
void WriteSflow(const Incident& incident, const AppendToFile& append);
std::string KernelLog(const Incident& incident, int host);

// What a link does a second, which its NIC's and its port's counters both show.
double BadFramesPerSecond(const Incident& incident, Slot slot, SimSeconds time);
double NvlinkReplaysPerSecond(const Incident& incident, Slot slot, SimSeconds time);
// What one ring sends at the healthy pace.
inline constexpr double kRingBytesPerSecond = 8e9;
inline constexpr double kOldReplays = 250000;

}  // namespace walkdown
