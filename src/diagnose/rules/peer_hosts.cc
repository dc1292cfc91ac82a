// Hosts with one model of GPU are each other's peers: they have as many GPUs, and run the same versions.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/likeness.h"
#include "diagnose/rules/registry.h"
#include "model/catalogue/hardware_norms.h"
#include "model/observations/property_names.h"

/// @rules `config.software`, as a warning
/// - A host gets a warning when its driver, VBIOS or NIC firmware differs from that of {kHostsThatSetTheNorm}
///   or more like hosts, unless more than a tenth of the hosts differ.

namespace walkdown::inline diagnose {
namespace {

// A baseboard holds eight GPUs or four. A container or a virtual machine is given one, two or four of them,
// and hardly ever seven.
constexpr int kGpusOnFullBaseboard = 8;
// Two hosts have to agree before a third is the odd one.
constexpr std::size_t kHostsThatSetTheNorm = 2;
// More than a tenth of the hosts on another version is an upgrade under way.
constexpr std::size_t kHostsForEachOddVersion = 10;

struct GpuListing {
  PartIndex host{};
  int gpus = 0;
  Origin origin;
};

Suspect MissingGpus(const RuleInput& input, const GpuListing& listing, int usual, const std::string& why) {
  const auto listed = static_cast<std::size_t>(listing.gpus);
  // A job that had a rank on each GPU began before one went missing.
  const bool job_had_more = input.graph.Children(listing.host, PartKind::kRank).size() > listed;
  return {
      .cause = "gpu.lost"_cause,
      .part = listing.host,
      .sign = Sign::kReported,
      .effect = {.harm = Harm::kStops},
      .supports = Supports().Add(Support::kTiedToStop, job_had_more),
      .facts = {{Layer::kGpu,
                 fmt::format("{} lists {}; {}", Spoken(input.graph, listing.host), Count(listed, "GPU"), why),
                 listing.origin}},
      .predicate = fmt::format("lists only {} of its {} GPUs, so {} missing", listing.gpus, usual,
                               usual - listing.gpus == 1 ? "one is" : "some are"),
      // Those name the GPU itself.
      .stands_down_for = Explanation{Reach::kDevice, {"gpu.lost"_cause, "gpu.driver"_cause}}};
}

void JudgeGpuCounts(const RuleInput& input, Judgements& out) {
  std::map<std::string_view, std::map<int, std::vector<GpuListing>>> by_model;
  for (const PartIndex host : input.graph.OfKind(PartKind::kHost)) {
    // The driver lists only the GPUs of a job or a container, and the bus shows them all.
    const auto& properties = input.graph[host].properties;
    const auto listed = properties.find(
        ParseInt(PropertyValue(input.graph[host], kGpusOnBus)) > 0 ? kGpusOnBus : kGpusListed);
    if (listed == properties.end()) continue;
    if (const std::optional<int> gpus = ParseInt(listed->second.value); gpus && *gpus > 0)
      by_model[GpuModelOfHost(input.graph, host)][*gpus].push_back({host, *gpus, listed->second.origin});
  }
  for (const auto& [model, by_count] : by_model) {
    const auto& [most, full] = *by_count.rbegin();
    for (const auto& [gpus, listings] : by_count) {
      // Half as many is a smaller host, or a share of one.
      const bool few = gpus < most && gpus > most / 2 && !model.empty();
      const bool odd = few && full.size() >= kHostsThatSetTheNorm && full.size() > listings.size();
      for (const GpuListing& listing : listings) {
        const std::string peers =
            fmt::format("that model comes to {} on {}", most, Count(full.size(), "other host"));
        if (odd) {
          out.suspects.push_back(MissingGpus(input, listing, most, peers));
        } else if (gpus == kGpusOnFullBaseboard - 1 && IsBaseboardGpu(model)) {
          out.suspects.push_back(MissingGpus(input, listing, kGpusOnFullBaseboard,
                                             "that model is built into boards of four or eight"));
        } else if (few) {
          out.doubts.push_back({"gpu.lost"_cause, MissingGpus(input, listing, most, peers).facts.front()});
        }
      }
    }
  }
}

// Which hosts have each version of one piece of software, and where that is written.
using HostsByVersion = std::map<std::string_view, std::map<PartIndex, Origin>>;
// By the software's name, and the hardware that it is for.
using VersionsInFleet = std::map<std::pair<std::string_view, std::string_view>, HostsByVersion>;

VersionsInFleet GatherVersions(const Graph& graph) {
  VersionsInFleet fleet;
  const auto add = [&](const Part& part, std::string_view name, std::string_view hardware) {
    if (const auto found = part.properties.find(name); found != part.properties.end() && part.parent)
      fleet[{name, hardware}][found->second.value].try_emplace(*part.parent, found->second.origin);
  };
  for (const PartIndex gpu : graph.OfKind(PartKind::kGpu)) {
    add(graph[gpu], "driver", graph[gpu].model);
    add(graph[gpu], "VBIOS", graph[gpu].model);
  }
  // The first number of a NIC's firmware is its generation: 28 is ConnectX-7.
  for (const PartIndex nic : graph.OfKind(PartKind::kNic))
    add(graph[nic], kNicFirmwareProperty, Before(PropertyValue(graph[nic], kNicFirmwareProperty), "."));
  return fleet;
}

// It is a warning. Where a job's error blames that host's software, it becomes evidence for that.
void JudgeVersions(const RuleInput& input, Judgements& out) {
  std::map<PartIndex, Suspect> by_host;
  for (const auto& [software, by_version] : GatherVersions(input.graph)) {
    const auto& [usual, majority] =
        *std::ranges::max_element(by_version, {}, [](const auto& entry) { return entry.second.size(); });
    std::set<PartIndex> odd;
    for (const auto& [version, hosts] : by_version) {
      for (const auto& [host, origin] : hosts) {
        if (version != usual) odd.insert(host);
      }
    }
    if (majority.size() < kHostsThatSetTheNorm ||
        odd.size() > std::max<std::size_t>(1, majority.size() / kHostsForEachOddVersion))
      continue;
    for (const auto& [version, hosts] : by_version) {
      if (version == usual) continue;
      for (const auto& [host, origin] : hosts) {
        const std::string predicate =
            fmt::format("has {} {}, against {} on {}", software.first, version, usual,
                        Count(majority.size() - majority.count(host), "other host"));
        const Suspect suspect{.cause = "config.software"_cause,
                              .part = host,
                              .sign = Sign::kReported,
                              .effect = {.nature = Nature::kLatent},
                              .predicate = predicate,
                              .action = "Bring the host to its peers' version when it is next free.",
                              .joins_its_like = true};
        by_host.try_emplace(host, suspect)
            .first->second.facts.push_back(
                {Layer::kHost, fmt::format("{} {}", Spoken(input.graph, host), predicate), origin});
      }
    }
  }
  for (auto& [host, suspect] : by_host) out.suspects.push_back(std::move(suspect));
}

Judgements JudgePeerHosts(const RuleInput& input) {
  Judgements out;
  JudgeGpuCounts(input, out);
  JudgeVersions(input, out);
  return out;
}

}  // namespace

Rule PeerHostsRule() { return {{}, JudgePeerHosts}; }

}  // namespace walkdown::inline diagnose
