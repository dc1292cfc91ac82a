#include "live/intake/own_host.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/stream/splice.h"
#include "live/intake/filing.h"
#include "model/observations/jobs_output.h"
#include "net/address.h"

namespace walkdown::inline live {

bool OwnHost::Is(std::string_view name) const {
  const std::string key = DeviceKey(name);
  const Device* const device = fleet_.devices.Find(key);
  return key == key_ || (device != nullptr && device == fleet_.devices.Find(key_));
}

bool OwnHost::Takes(const DeviceAlias& alias) const {
  if (!Is(alias.name)) return false;
  if (alias.address.empty() || Is(alias.address) || IsLoopbackHost(alias.address)) return true;
  if (!IsAddress(alias.address)) return false;
  const Device* holder = fleet_.devices.HolderOf(alias.address);
  if (holder == nullptr) holder = fleet_.devices.Find(alias.address);
  if (holder == nullptr || Is(holder->key) || IsAddress(holder->key)) return true;
  // Longer than a reboot.
  constexpr Duration kGone = 30min;
  if (holder->newest == Time() || now_ - holder->newest < kGone) return false;
  fleet_.devices.FreeAddress(DeviceKey(alias.address));
  return true;
}

Receipt OwnHost::Confine(Observations& source) const {
  // Timings and errors may name any rank, so they count as the job's word whoever sends them.
  if (IsJobsOutput(source.report) || !source.failures.empty() || !source.collectives.empty() ||
      !source.work.empty() || !source.recorders.empty() || !source.benchmarks.empty()) {
    if (source.jobs.empty() || IsJobsOutput(source.report)) {
      KeepWhatAJobKnows(source);
      return {};
    }
    source.failures.clear();
  }
  Receipt receipt{.refused = source.jobs.size() + source.nodes.size() + source.uplinks.size() +
                             source.daemon_pods.size() + source.daemon_sets.size() + source.spec.size()};
  if (receipt.refused > 0) {
    receipt.why = fmt::format("{} holds a scheduler's records, which need an ingest token",
                              Excerpt(source.report.path));
    source = {.report = {.path = source.report.path}};
    return receipt;
  }
  std::erase_if(source.aliases, [&](const DeviceAlias& alias) { return !Takes(alias); });
  std::erase_if(source.attributes, [&](const auto& one) {
    return one.detail.trait == Trait::kIpAddress && !Takes({one.detail.value, key_});
  });
  std::set<RefIndex> others;
  for (std::size_t i = 0; i < source.refs.size(); ++i) {
    const PartRef& ref = source.refs[i];
    if (IsOnDevice(ref) && !ref.device.empty() && !Is(ref.device)) others.insert(static_cast<RefIndex>(i));
  }
  if (others.empty()) return receipt;
  const std::string other = source.ref(*others.begin()).device;
  // A far end gets a reference of its own, which no other record shares.
  for (auto& [cable, subject, stamp, line] : source.cables) {
    if (others.contains(subject) || !others.contains(cable.far_end)) continue;
    PartRef far_end = source.ref(cable.far_end);
    source.refs.push_back(std::move(far_end));
    source.ref_lines.push_back(line);
    cable.far_end = static_cast<RefIndex>(source.refs.size() - 1);
  }
  receipt.refused = DropParts(source, others);
  if (receipt.refused > 0) receipt.why = OnlyFor(key_, other);
  return receipt;
}

std::string OwnHost::OtherIn(const Labels& labels, const MetricAliases& aliases) const {
  const std::optional<SeriesMeaning> meaning = MeaningOf(labels, aliases);
  if (!meaning) {
    // No diagnosis reads it, but it may be exported, and the end of `up` says that a host has left.
    std::string named(GpuHost(labels).empty() ? Address(labels) : GpuHost(labels));
    if (!named.empty() && !Is(named)) return named;
    const std::string address(Address(labels));
    return labels.Get({"__name__"}) == "up" && !Is(address) ? address : "";
  }
  bool own = Is(meaning->part.device);
  for (const DeviceAlias& alias : meaning->aliases) {
    if (!Takes(alias)) return Is(alias.name) ? alias.address : alias.name;
    own = own || alias.address == meaning->part.device;
  }
  return own ? "" : meaning->part.device;
}

Receipt OwnHost::Confine(SampleBatch& batch, const MetricAliases& aliases) const {
  Receipt receipt;
  std::erase_if(batch.series, [&](const SampleBatch::Series& series) {
    const std::string other = OtherIn(LabelsOf(series.key).value_or(Labels{}), aliases);
    if (other.empty()) return false;
    if (receipt.refused == 0) receipt.why = OnlyFor(key_, other);
    receipt.refused += series.count;
    batch.snappy = {};
    return true;
  });
  return receipt;
}

Receipt ConfineSamples(Fleet& fleet, std::string_view host, SampleBatch& batch, const MetricAliases& aliases,
                       Time now) {
  return OwnHost(host, *fleet.Edit(), now).Confine(batch, aliases);
}

std::string OnlyFor(std::string_view own, std::string_view other) {
  return fmt::format("this sender may send data only for {}, and not for {}", Excerpt(own), Excerpt(other));
}

Result<Receipt> Together(Receipt first, const Result<Receipt>& second) {
  TRY(second);
  if (first.refused == 0) first.why = second->why;
  first.refused += second->refused;
  return first;
}

}  // namespace walkdown::inline live
