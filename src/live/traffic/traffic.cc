#include "live/traffic/traffic.h"

#include <algorithm>
#include <set>

#include "formats/fabric/ipfix.h"
#include "live/traffic/flow_exporter_state.h"

/// @limits What the server takes in
/// - It reads {kMostPendingBytes bytes} of sFlow counters, drops and IPFIX a second. Further datagrams are
///   only counted.

namespace walkdown::inline live {
namespace {

constexpr std::size_t kSecondsKept = 300;
constexpr std::size_t kTop = 20;
// Of counters, drops and IPFIX, which wait whole for the end of their second.
constexpr std::size_t kMostPendingBytes = std::size_t{16} << 20U;

// Sampled sizes often tie, and every server of a cluster must show the same list.
template <typename Top, typename Size>
void SortLargestFirst(std::vector<Top>& tops, Size Top::* size) {
  std::ranges::stable_sort(tops, [&](const Top& one, const Top& other) {
    if (one.*size != other.*size) return one.*size > other.*size;
    return std::tie(one.packet, one.device) < std::tie(other.packet, other.device);
  });
}

// Each switch on a flow's path samples it, so the views are not summed.
void KeepTop(std::vector<TopFlow>& flows) {
  SortLargestFirst(flows, &TopFlow::bytes);
  std::set<PacketKey> seen;
  std::erase_if(flows,
                [&](const TopFlow& flow) { return seen.size() == kTop || !seen.insert(flow.packet).second; });
  flows.shrink_to_fit();
}

void KeepTop(TrafficSecond& second) {
  KeepTop(second.flows);
  SortLargestFirst(second.drops, &TopDrop::packets);
  second.drops.resize(std::min(second.drops.size(), kTop));
  second.drops.shrink_to_fit();
}

void AddTop(const TrafficSecond& more, TrafficSecond& into) {
  std::ranges::copy(more.flows, std::back_inserter(into.flows));
  std::ranges::copy(more.drops, std::back_inserter(into.drops));
  KeepTop(into);
}

}  // namespace

Traffic::Traffic(const Settings& settings, Fleet& fleet)
    : settings_(settings), fleet_(fleet), config_(settings.Get()) {}

Traffic::~Traffic() = default;

void Traffic::Receive(std::string_view sender, std::string_view datagram, Time now) {
  ++counters_.datagrams;
  const bool sflow = IsSflowDatagram(datagram);
  const SflowHeader header = sflow ? ReadSflowHeader(datagram) : SflowHeader{.agent = sender};
  if (header.agent.empty() || (!sflow && !IsFlowExport(datagram))) {
    ++counters_.malformed;
    return;
  }
  // Anyone can give a switch's address as their own, so each sender is kept apart.
  std::string key(header.agent);
  if (sender != header.agent) key.append("/").append(sender);
  const std::scoped_lock lock(mutex_);
  auto found = exporters_.find(key);
  if (pending_ > kMostPendingBytes ||
      (found == exporters_.end() && exporters_.size() >= config_->limits.flow_exporters)) {
    ++counters_.over_limit;
    return;
  }
  if (found == exporters_.end())
    found = exporters_
                .emplace(std::move(key), std::make_unique<FlowExporterState>(sender, header.agent, counters_))
                .first;
  FlowExporterState& exporter = *found->second;
  if (sflow ? exporter.ReadSflow(header, datagram, *config_, now) : exporter.ReadIpfix(datagram, now))
    pending_ += datagram.size();
}

std::vector<Observations> Traffic::Drain(Time now, bool all) {
  std::vector<Drained> drained = EndSecond(now, all);
  std::vector<Observations> believed;
  std::vector<std::string> strangers;
  {
    const auto fleet = fleet_.Read();
    for (auto& [key, identity, sources] : drained) {
      const ExporterTrust trust = TrustIn(identity, *settings_.Get(), *fleet);
      if (trust == ExporterTrust::kNone) strangers.push_back(key);
      for (Observations& source : sources) {
        if (trust == ExporterTrust::kFull ||
            (trust == ExporterTrust::kButForItsName && source.aliases.empty()))
          believed.push_back(std::move(source));
      }
    }
  }
  counters_.not_believed = strangers.size();
  const std::scoped_lock lock(mutex_);
  for (const std::string& key : strangers) {
    if (const auto found = exporters_.find(key); found != exporters_.end()) found->second->RepeatName();
  }
  return believed;
}

std::vector<Traffic::Drained> Traffic::EndSecond(Time now, bool all) {
  const std::scoped_lock lock(mutex_);
  config_ = settings_.Get();
  pending_ = 0;
  std::vector<Drained> drained;
  TrafficSecond second{.span = {std::exchange(drained_, now).value_or(now - 1s), now}};
  std::vector<std::pair<std::string_view, FlowExporterState*>> ordered;
  for (const auto& [address, exporter] : exporters_) ordered.emplace_back(address, exporter.get());
  std::ranges::sort(ordered);
  // A flow that is smaller than all of a full list is not worth spelling out.
  double least_bytes = 0;
  for (const auto& [address, exporter] : ordered) {
    std::vector<Observations> sources;
    exporter->Drain(now, all, kTop, least_bytes, second, sources);
    drained.push_back({std::string(address), exporter->identity(), std::move(sources)});
    if (second.flows.size() < 3 * kTop) continue;
    KeepTop(second.flows);
    if (second.flows.size() == kTop) least_bytes = second.flows.back().bytes;
  }
  absl::erase_if(exporters_, [&](const auto& entry) { return now - entry.second->heard() > 1h; });
  KeepTop(second);
  if (config_->cluster && untold_.size() < kSecondsKept && !(second.flows.empty() && second.drops.empty()))
    untold_.push_back(second);
  AddTop(std::exchange(early_, {}), second);
  if (second.span.Length() > 0s) seconds_.push_back(std::move(second));
  if (seconds_.size() > kSecondsKept) seconds_.pop_front();
  return drained;
}

std::vector<TrafficSecond> Traffic::TakeUntold() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(untold_, {});
}

void Traffic::Hear(const TrafficSecond& second) {
  const std::scoped_lock lock(mutex_);
  const auto own =
      std::ranges::find(seconds_, second.span.to, [](const TrafficSecond& one) { return one.span.to; });
  if (own != seconds_.end()) AddTop(second, *own);
  if (drained_ && second.span.to > *drained_) AddTop(second, early_);
}

std::vector<TrafficSecond> Traffic::Recent(std::size_t seconds) {
  const std::scoped_lock lock(mutex_);
  return {seconds_.end() - static_cast<std::ptrdiff_t>(std::min(seconds, seconds_.size())), seconds_.end()};
}

}  // namespace walkdown::inline live
