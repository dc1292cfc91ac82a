#include "live/traffic/flow_exporter_state.h"

#include <algorithm>

#include "formats/fabric/ip_address.h"
#include "formats/fabric/ipfix.h"
#include "formats/fabric/ipfix_message.h"

/// @limits What the server takes in
/// - One exporter has at most {kMostPorts} port names, and further ports go by their index. It has at most
///   {kMostTemplates} IPFIX templates of {kLongestTemplateMessage bytes}, and records without a template are
///   counted.
/// - Of one exporter's traffic, the {kFlowsStored} largest flows of each 30 s and the {kDropsStored}
///   commonest drops of each second are stored. The other flows count towards their ports.

namespace walkdown::inline live {
namespace {

constexpr std::size_t kMostPorts = 4096;
constexpr std::size_t kMostStreams = 256;
constexpr std::size_t kMostTemplates = 64;
constexpr std::size_t kLongestTemplateMessage = 9000;
// Of each bucket, the rest count only towards their ports.
constexpr std::size_t kFlowsStored = 512;
constexpr std::size_t kDropsStored = 256;

// Equal drops in one second become one. Of the rest, the commonest stay.
void SumDrops(std::vector<Reported<DropDetail>>& drops) {
  std::map<std::tuple<PacketKey, std::uint32_t, std::optional<RefIndex>>, std::size_t> positions;
  std::vector<Reported<DropDetail>> summed;
  for (const Reported<DropDetail>& drop : drops) {
    const auto [position, added] =
        positions.try_emplace({drop.detail.packet, drop.detail.reason, drop.detail.egress}, summed.size());
    if (added) {
      summed.push_back(drop);
    } else {
      summed[position->second].detail.packets += drop.detail.packets;
    }
  }
  std::ranges::stable_sort(summed, std::greater(), [](const auto& drop) { return drop.detail.packets; });
  summed.resize(std::min(summed.size(), kDropsStored));
  drops = std::move(summed);
}

}  // namespace

FlowExporterState::FlowExporterState(std::string_view sender, std::string_view address,
                                     Traffic::Counters& counters)
    : identity_{std::string(sender), std::string(address)},
      address_(AddressFromBytes(address)),
      counters_(counters) {}

FlowExporterState::Pending& FlowExporterState::Waiting() {
  if (!pending_) pending_ = std::make_unique<Pending>();
  return *pending_;
}

std::uint32_t FlowExporterState::Follow(std::uint64_t stream, std::uint32_t sequence, std::uint32_t length) {
  // A longer jump is a restart, and a short one back a datagram that was overtaken.
  constexpr std::uint32_t kLongestLoss = 1'000'000;
  constexpr std::uint32_t kLongestDelay = 64;
  if (next_sequence_.size() >= kMostStreams) next_sequence_.clear();
  std::uint32_t& next = next_sequence_.try_emplace(stream, sequence).first->second;
  const std::uint32_t skipped = sequence - next;
  if (skipped != 0 && next - sequence <= kLongestDelay * length) return 0;
  next = sequence + length;
  return skipped < kLongestLoss ? skipped : 0;
}

void FlowExporterState::Count(const SampledPacket& sample) {
  auto found = flows_.find(sample.flow);
  if (found == flows_.end()) {
    FlowKey key = sample.flow;
    // One busy exporter must leave room for the others.
    const std::uint64_t flows = counters_.flows;
    if (flows >= most_flows_ || flows_.size() > most_flows_ / 8) {
      ++counters_.unattributed;
      key = {.egress = flows >= 2 * most_flows_ && !flows_.contains({.egress = key.egress}) ? 0 : key.egress};
    }
    const auto [entry, added] = flows_.try_emplace(key);
    counters_.flows += added ? 1U : 0U;
    found = entry;
  }
  FlowSum& sum = found->second;
  sum.bucket_bytes += sample.bytes;
  sum.bytes += sample.bytes;
  ++sum.samples;
  sum.marked += sample.congestion_experienced ? 1U : 0U;
  sum.cnps += sample.cnp ? 1U : 0U;
  sum.opcode = sample.opcode;
}

bool FlowExporterState::ReadSflow(const SflowHeader& header, std::string_view datagram,
                                  const ServerConfig& config, Time now) {
  heard_ = now;
  most_flows_ = config.limits.flows;
  if (flows_.empty()) bucket_ = now - now.time_since_epoch() % kFlowBucket;
  if (const std::uint32_t lost = Follow(header.sub_agent, header.sequence, 1))
    counters_.lost_datagrams += lost;
  Pending& pending = Waiting();
  const auto count = [this](std::span<const SampledPacket> samples) {
    for (const SampledPacket& sample : samples) flows_.prefetch(sample.flow);
    for (const SampledPacket& sample : samples) Count(sample);
  };
  if (!pending.decoder)
    pending.decoder.emplace(pending.sink, SflowOptions{config.pfc_requests_are_sent, count});
  const std::size_t drops = pending.said.drops.size();
  if (!pending.decoder->Decode(datagram, {ClockBase::kCollector, now})) ++counters_.malformed;
  const Counts counts = std::exchange(pending.said.counts, {});
  counters_.sflow_samples += counts.flow_samples + counts.counter_samples + counts.drop_samples;
  return counts.counter_samples > 0 || pending.said.drops.size() > drops;
}

bool FlowExporterState::ReadIpfix(std::string_view datagram, Time now) {
  constexpr std::uint64_t kDomains = std::uint64_t{1} << 32U;
  heard_ = now;
  const FlowMessage message = ParseFlowMessage(datagram);
  const FlowExport held{address_, now, std::string(datagram)};
  if (!message.whole) ++counters_.malformed;
  const auto remember = [&](std::uint16_t id, bool options) {
    const std::tuple key(message.domain, id, options);
    if (datagram.size() <= kLongestTemplateMessage &&
        (templates_.size() < kMostTemplates || templates_.contains(key)))
      templates_[key] = held;
  };
  for (const FlowTemplate& layout : message.templates) remember(layout.id, false);
  std::uint32_t records = 0;
  bool counted = true;
  for (const auto& [id, data] : message.data_sets) {
    const auto known = templates_.find({message.domain, id, false});
    if (known == templates_.end()) {
      ++counters_.without_template;
      counted = false;
      continue;
    }
    const FlowMessage defining = ParseFlowMessage(known->second.bytes);
    const FlowTemplate& layout = *std::ranges::find(defining.templates, id, &FlowTemplate::id);
    records += static_cast<std::uint32_t>(ParseFlowRecords(layout, data).size());
    if (layout.options) remember(id, true);
  }
  const std::uint32_t sequence = BigEndian(datagram.substr(message.version == 9 ? 12 : 8)).U32();
  if (message.version == 9) {
    counters_.lost_datagrams += Follow(kDomains + message.domain, sequence, 1);
  } else {
    counters_.lost_records += Follow(kDomains + message.domain, sequence, records);
    if (!counted) next_sequence_.erase(kDomains + message.domain);
  }
  Waiting().said.flow_exports.push_back(held);
  return true;
}

std::string FlowExporterState::PortName(std::uint32_t if_index) const {
  const auto found = port_names_.find(if_index);
  return found == port_names_.end() ? std::string() : found->second;
}

Observations FlowExporterState::Source(std::string_view protocol) const {
  const std::string name(protocol);
  return {.report = {.path = name + "/" + address_, .formats = {name}, .status = SourceStatus::kRead}};
}

void FlowExporterState::DecodeIpfix(Observations& said, TrafficSecond& second) {
  std::array<Observations, 2> both;
  for (const auto& [key, message] : templates_) both[0].flow_exports.push_back(message);
  both[1] = std::move(said);
  DecodeFlowExports(both);
  said = std::move(both[1]);
  said.report = Source("ipfix").report;
  counters_.flow_records += std::exchange(said.counts, {}).flow_records;
  // A record tells of a stretch of time that has passed, so its rate is that of a bucket.
  for (const auto& [flow, subject, stamp, line] : said.flows) {
    second.flows.push_back({flow.packet, address_,
                            "ifindex" + std::to_string(said.ref(subject).index.value_or(0)),
                            flow.bytes * Seconds(second.span.Length()) / Seconds(kFlowBucket)});
  }
}

void FlowExporterState::DrainPending(TrafficSecond& second, std::vector<Observations>& sources) {
  Observations said = std::move(pending_->said);
  pending_.reset();
  said.report = Source("sflow").report;
  if (!said.flow_exports.empty()) DecodeIpfix(said, second);
  for (const DeviceAlias& alias : std::exchange(said.aliases, {})) {
    if (std::exchange(identity_.name, alias.name) != alias.name) name_told_ = false;
  }
  if (!identity_.name.empty() && !std::exchange(name_told_, true))
    sources.emplace_back(Source("sflow")).aliases = {{address_, identity_.name, true}};
  for (const PartRef& ref : said.refs) {
    if (ref.index && !ref.netdev.empty() && port_names_.size() < kMostPorts)
      port_names_[static_cast<std::uint32_t>(*ref.index)] = ref.netdev.substr(0, 255);
  }
  for (PartRef& ref : said.refs) {
    if (ref.index) ref.netdev = PortName(static_cast<std::uint32_t>(*ref.index));
  }
  SumDrops(said.drops);
  for (const auto& drop : said.drops)
    second.drops.push_back({drop.detail.packet, address_, drop.detail.reason, drop.detail.packets});
  if (!said.series.empty() || !said.drops.empty() || !said.flows.empty()) sources.push_back(std::move(said));
}

Observations FlowExporterState::CloseBucket() {
  std::vector<std::pair<const FlowKey*, double>> flows;
  for (const auto& [key, sum] : flows_) {
    if (key.egress != 0) flows.emplace_back(&key, sum.bucket_bytes);
  }
  // The table's own order differs from run to run.
  std::ranges::sort(flows, std::greater(), [](const auto& flow) {
    return std::tie(flow.second, flow.first->egress, flow.first->source, flow.first->destination,
                    flow.first->queue_pair);
  });
  Observations said = Source("sflow");
  Sink sink(said);
  const auto add = [&](PacketKey packet, std::uint32_t egress, double bytes) {
    const RefIndex port = sink.Ref({.kind = RefKind::kInterface,
                                    .device = address_,
                                    .netdev = PortName(egress),
                                    .index = static_cast<int>(egress)},
                                   0);
    said.flows.push_back({{std::move(packet), bytes}, port, {ClockBase::kCollector, bucket_}});
  };
  std::map<std::uint32_t, double> rest;
  for (const auto& [key, bytes] : flows) {
    if (said.flows.size() < kFlowsStored && key->address_bytes > 0) {
      add(key->Key(), key->egress, bytes);
    } else if (rest.size() < kMostPorts || rest.contains(key->egress)) {
      rest[key->egress] += bytes;
    }
  }
  for (const auto& [egress, bytes] : rest) add({}, egress, bytes);
  counters_.flows -= flows_.size();
  flows_ = {};
  return said;
}

void FlowExporterState::AddTopFlows(std::size_t top, double least_bytes, TrafficSecond& second) {
  std::vector<std::pair<const FlowKey*, FlowSum>> active;
  for (auto& [key, sum] : flows_) {
    if (sum.samples > 0 && sum.bytes >= least_bytes && key.address_bytes > 0) active.emplace_back(&key, sum);
    sum = {.bucket_bytes = sum.bucket_bytes};
  }
  const auto last = active.begin() + static_cast<std::ptrdiff_t>(std::min(top, active.size()));
  std::ranges::partial_sort(active, last, std::greater(), [](const auto& flow) { return flow.second.bytes; });
  for (const auto& [key, sum] : std::span(active.begin(), last)) {
    const std::string port = PortName(key->egress);
    second.flows.push_back({key->Key(), address_,
                            port.empty() && key->egress != 0 ? "ifindex" + std::to_string(key->egress) : port,
                            sum.bytes, key->vlan, key->vxlan,
                            key->roce ? std::optional(sum.opcode) : std::nullopt, sum.samples, sum.marked,
                            sum.cnps});
  }
}

void FlowExporterState::Drain(Time now, bool all, std::size_t top, double least_bytes, TrafficSecond& second,
                              std::vector<Observations>& sources) {
  if (pending_) DrainPending(second, sources);
  AddTopFlows(top, least_bytes, second);
  if (!flows_.empty() && (all || now >= bucket_ + kFlowBucket)) sources.push_back(CloseBucket());
}

}  // namespace walkdown::inline live
