// Joins sampled and dropped packets to NICs by their addresses, and sums the samples into each port's
// traffic.
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "resolve/timeline/timeline.h"

namespace walkdown::inline resolve {
namespace {

struct PortTraffic {
  std::map<Time, double> bytes;  // By the start of the bucket.
  Origin origin;
  std::map<PacketKey, Flow> flows;
};

// A port's samples come together and in their order, so that its few flows stay in the cache.
template <typename Visit>
void ForEachSampleByPort(const Source& source, const PartTable& parts, const Visit& visit) {
  constexpr std::size_t kAhead = 8;
  absl::flat_hash_map<PartIndex, std::vector<const Reported<FlowDetail>*>> ports;
  for (const Reported<FlowDetail>& sample : source.said.flows) {
    if (const std::optional<PartIndex> port = parts.Get(source, sample.subject))
      ports[*port].push_back(&sample);
  }
  for (const auto& [port, samples] : ports) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const auto* const coming = samples[std::min(i + kAhead, samples.size() - 1)];
      __builtin_prefetch(&coming->detail);
      __builtin_prefetch(&coming->detail.packet.destination_ip);
      __builtin_prefetch(&coming->stamp);
      visit(port, *samples[i]);
    }
  }
}

// A bucket without a sample is an idle port only if its switch sent others then. Otherwise it is a gap.
void AddSampledRates(const std::map<PartIndex, PortTraffic>& ports, Evidence& evidence) {
  std::map<std::optional<PartIndex>, std::set<Time>> reporting;
  for (const auto& [port, traffic] : ports) {
    for (const auto& [start, bytes] : traffic.bytes) reporting[evidence.graph[port].parent].insert(start);
  }
  for (const auto& [port, traffic] : ports) {
    Series series{.part = port,
                  .signal = Signal::kSampledTxRate,
                  .reporter = evidence.graph[port].parent,
                  .origins = {traffic.origin}};
    for (const Time start : reporting[series.reporter]) {
      const auto found = traffic.bytes.find(start);
      series.times.push_back(start + kFlowBucket);
      series.values.push_back(found == traffic.bytes.end() ? 0 : found->second / Seconds(kFlowBucket));
    }
    evidence.series.Add(std::move(series));
  }
}

}  // namespace

void PlaceTraffic(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                  Evidence& evidence) {
  std::map<std::string, PartIndex> nics;
  for (const PartIndex nic : evidence.graph.OfKind(PartKind::kNic)) {
    for (const std::string& address : evidence.graph[nic].ip_addresses) nics.emplace(address, nic);
  }
  const auto nic_at = [&](const std::string& address) {
    const auto found = nics.find(address);
    return found == nics.end() ? std::nullopt : std::optional(found->second);
  };

  std::map<PartIndex, PortTraffic> ports;
  for (const Source& source : sources) {
    ForEachSampleByPort(source, parts, [&](PartIndex port, const Reported<FlowDetail>& sample) {
      const auto& [sampled, subject, stamp, line] = sample;
      const std::optional<Time> start = clocks.Correct(stamp, {});
      if (!start) return;
      const Interval seen{*start, *start + kFlowBucket};
      PortTraffic& traffic = ports[port];
      if (traffic.flows.empty()) traffic.origin = source.At(line);
      const auto [entry, added] = traffic.flows.try_emplace(sampled.packet);
      Flow& flow = entry->second;
      if (added)
        flow = {sampled.packet,
                port,
                nic_at(sampled.packet.source_ip),
                nic_at(sampled.packet.destination_ip),
                seen,
                source.At(line)};
      flow.seen = {std::min(flow.seen.from, seen.from), std::max(flow.seen.to, seen.to)};
      traffic.bytes[*start] += sampled.bytes;
      Cover(evidence, *start);
    });
    for (const auto& [drop, subject, stamp, line] : source.said.drops) {
      const std::optional<PartIndex> device = parts.Get(source, subject);
      if (!device) continue;
      evidence.drops.push_back({.packet = drop.packet,
                                .reason = drop.reason,
                                .device = *device,
                                .egress = drop.egress ? parts.Get(source, *drop.egress) : std::nullopt,
                                .sender = nic_at(drop.packet.source_ip),
                                .receiver = nic_at(drop.packet.destination_ip),
                                .time = clocks.Correct(stamp, {}),
                                .origin = source.At(line),
                                .packets = drop.packets});
    }
  }
  for (auto& [port, traffic] : ports) {
    for (auto& [key, flow] : traffic.flows) evidence.flows.push_back(std::move(flow));
  }
  std::ranges::stable_sort(evidence.drops, {}, &Drop::time);
  AddSampledRates(ports, evidence);
}

}  // namespace walkdown::inline resolve
