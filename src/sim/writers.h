// Each writes one layer's files in the format of the real tool.
#pragma once

#include <string>

#include <span>
#include "sim/incident.h"
#include "sim/scraper.h"

namespace walkdown::inline sim {

void WriteInventory(const SimIncident& incident, const AppendToFile& append);
void WriteJobLog(const SimIncident& incident, const AppendToFile& append);
void WriteCollectives(const SimIncident& incident, const AppendToFile& append);
void WriteMetrics(const SimIncident& incident, const AppendToFile& append);
void WriteSflow(const SimIncident& incident, const AppendToFile& append);
std::string KernelLog(const SimIncident& incident, int host);

// The same a piece at a time, for a fleet that is live.
class Random;

using Tell = std::function<void(SimSeconds time, std::string_view lines)>;
using TakeSample = std::function<void(int device, const std::string& sample)>;

void TellKernelLog(const SimIncident& incident, int host, const Tell& tell);
void TellJobLog(const SimIncident& incident, const Tell& tell);
void WriteCollectivesOf(const SimIncident& incident, const SimStep& step, const AppendToFile& append);
// Whether a fault makes the rank come late to its collectives.
bool IsHeldBack(const SimIncident& incident, Slot slot, SimSeconds time);
// Only after a hang.
void WriteFlightRecorders(const SimIncident& incident, const AppendToFile& append);
void ExportFleet(const SimIncident& incident, Random& random, Scraper& scraper);
// The same fleet with `walkdown agent` on every host and switch: its names for those series, and its own.
Scraper::Write AsAgent(const SimIncident& incident, Scraper::Write write);
void ExportAgents(const SimIncident& incident, Random& random, Scraper& scraper);
std::string StepTrace(const SimIncident& incident, const SimStep& step);
void SampleNames(const SimIncident& incident, const TakeSample& take);
// At a density of 1, a ring is sampled about every other second.
void SampleTraffic(const SimIncident& incident, int second, Random& random, const TakeSample& take,
                   unsigned density = 1);
std::string SflowDatagram(int device, std::uint32_t sequence, std::span<const std::string> samples);
// With no end, the job is running.
std::string JobRecord(const SimIncident& incident, std::optional<SimSeconds> end);
std::string PodOf(const SimIncident& incident, int host);
// `kubectl get pods -o json`
std::string PodList(const SimIncident& incident);
std::vector<Injected> InjectedInto(const SimIncident& incident);

// What a link does a second, which its NIC's and its port's counters both show.
double BadFramesPerSecond(const SimIncident& incident, Slot slot, SimSeconds time);
double LinkGigabits(const SimIncident& incident, Slot slot, SimSeconds time);
double NvlinkReplaysPerSecond(const SimIncident& incident, Slot slot, SimSeconds time);
// What one ring sends at the healthy pace.
inline constexpr double kRingBytesPerSecond = 8e9;
inline constexpr double kOldReplays = 250000;

}  // namespace walkdown::inline sim
