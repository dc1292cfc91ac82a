// Restates the exporters' series as `walkdown agent` would have them.
#include <fmt/format.h>

#include <algorithm>

#include "formats/metrics/labels.h"
#include "model/catalogue/exported_metric.h"
#include "model/observations/collector_output.h"
#include "sim/agent_labels.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

std::optional<Slot> SlotOf(const SimFleet& fleet, int host, const Labels& labels) {
  const std::string_view device = labels.Get({"device"});
  for (const Slot slot : fleet.Slots(host)) {
    if (labels.Get({"gpu"}) == std::to_string(slot.gpu) || device == fleet.Nic(slot) ||
        device == SimFleet::Netdev(slot) ||
        labels.Get({"bus"}) == fmt::format("{:02x}", SimFleet::NicBus(slot)))
      return slot;
  }
  return std::nullopt;
}

double OfTheTest(Signal signal, double idle) {
  switch (signal) {
    case Signal::kGpuUtilisation: return kTestUtilisation;
    case Signal::kNvlinkThroughput: return kTestNvlinkBytesPerSecond;
    case Signal::kSmClock: return 1965;
    case Signal::kPcieGeneration: return 5;
    case Signal::kThrottleReasons: return 0;
    case Signal::kGpuPower:
    case Signal::kGpuTemperature: return 1.6 * idle;
    default: return idle;
  }
}

// A GPU's series carries its work's labels, so it is one series while that runs and another outside it.
void WriteGpu(const AgentLabels& agent, Slot slot, const Family& family, const Scraper::Samples& samples,
              const Scraper::Write& write) {
  Scraper::Samples idle;
  Scraper::Samples working;
  for (const auto& [time, value] : samples)
    (agent.Works(slot, time) ? working : idle).emplace_back(time, value);
  write(family.name, agent.Gpu(slot), idle);
  write(family.name, agent.Working(agent.Gpu(slot), slot), working);
}

Target TargetOf(const AgentLabels& agent, int host, std::optional<Slot> slot, const Labels& labels) {
  const auto text = [&](std::string_view name) { return std::string(labels.Get({name})); };
  if (const std::string name = text("net_host_name"); !name.empty())
    return {.labels = {{"hostname", name},
                       {"switch", name},
                       {"netdev", text("interface")},
                       {"port", text("interface")}}};
  if (slot) return agent.Nic(*slot);
  if (!text("device").empty()) return agent.Host(host).With({{"storage_device", text("device")}});
  return text("export").empty() ? agent.Host(host) : agent.Host(host).With({{"nfs_export", text("export")}});
}

}  // namespace

Scraper::Write AsAgent(const SimIncident& incident, Scraper::Write write) {
  return [&incident, write = std::move(write)](std::string_view name, const Target& target,
                                               const Scraper::Samples& samples) {
    if (name.starts_with("walkdown_")) {
      write(name, target, samples);
      return;
    }
    const std::optional<MetricMatch> match = FindExportedMetric(name);
    const Family* const family = match ? FamilyOf(match->metric->signal) : nullptr;
    if (!match || family == nullptr) return;
    const Labels labels{{target.labels.begin(), target.labels.end()}};
    const SimFleet& fleet = incident.fleet();
    const AgentLabels agent(incident);
    int host = 0;
    while (host + 1 < fleet.hosts() && SimFleet::HostAddress(host) != Address(labels)) ++host;
    const std::optional<Slot> slot = Address(labels).empty() ? std::nullopt : SlotOf(fleet, host, labels);
    const bool of_gpu = slot && IsGpuScheme(match->metric->scheme);

    Scraper::Samples restated;
    for (const auto& [time, exported] : samples) {
      std::optional<double> value = Canonical(*match->metric, exported);
      if (value && of_gpu && agent.IsTest(*slot)) value = OfTheTest(match->metric->signal, *value);
      if (value) restated.emplace_back(time, *value / family->scale);
    }
    if (of_gpu) {
      WriteGpu(agent, *slot, *family, restated, write);
    } else {
      write(family->name, TargetOf(agent, host, slot, labels), restated);
    }
  };
}

}  // namespace walkdown::inline sim
