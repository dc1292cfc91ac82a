#include "live/intake/own_series.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace walkdown::inline live {
namespace {

// The labels are in order, as in any key.
void WriteOwnKey(const PartRef& part, std::string_view pci, const RawSeries& series, std::string_view source,
                 const Workload& workload, std::string& key) {
  const auto text = [&](std::string_view name, std::string_view value) { AppendLabel(name, value, key); };
  const auto number = [&](std::string_view name, auto value) {
    const fmt::format_int digits(static_cast<int>(value));
    text(name, {digits.data(), digits.size()});
  };
  key.clear();
  text("__name__", kOwnName);
  number("bits", series.width.bits);
  text("ci_run", workload.ci_run);
  number("clock", series.base);
  text("device", part.device);
  if (part.index) number("index", *part.index);
  text("job_id", workload.job);
  number("kind", part.kind);
  if (part.link) number("link", *part.link);
  text("name", part.name);
  text("namespace", workload.space);
  text("netdev", part.netdev);
  text("pci", pci);
  text("pod", workload.pod);
  text("saturates", series.width.saturates ? "1" : "");
  number("signal", series.signal);
  text("source", source);
  text("variant", series.variant);
}

}  // namespace

std::optional<OwnSeries> ReadOwn(const Labels& labels) {
  const auto number = [&](std::string_view name, auto last) {
    const int value = ParseInt(labels.Get({name})).value_or(-1);
    return value < 0 || value > static_cast<int>(last) ? std::nullopt
                                                       : std::optional(static_cast<decltype(last)>(value));
  };
  const auto kind = number("kind", RefKind::kMount);
  const auto signal = number("signal", AllSignals().back().signal);
  const auto base = number("clock", ClockBase::kHostUtc);
  const auto bits = number("bits", CounterWidth{}.bits);
  if (!kind || !signal || !base || !bits) return std::nullopt;
  const auto text = [&](std::string_view name) { return std::string(labels.Get({name})); };
  OwnSeries own{{*kind, text("device"), text("name"), text("netdev"), ParsePciAddress(text("pci")),
                 ParseInt(text("index")), ParseInt(text("link"))},
                {.signal = *signal,
                 .variant = text("variant"),
                 .width = {*bits, text("saturates") == "1"},
                 .base = *base},
                WorkloadOf(labels)};
  const bool keyless = own.part.name.empty() && !own.part.pci && !own.part.index;
  return keyless && (*kind == RefKind::kGpu || *kind == RefKind::kNvlink) ? std::nullopt : std::optional(own);
}

void MoveSeries(Observations& source, SampleBatch& into) {
  const Workload none;
  std::set<RefIndex> labelled;
  std::vector<Sample> samples;
  std::string key;
  // Most series are of the same GPU as the one before.
  std::pair<std::optional<PciAddress>, std::string> pci;
  std::erase_if(source.series, [&](const RawSeries& series) {
    const PartRef& part = source.ref(series.subject);
    if ((series.base != ClockBase::kCollector && series.base != ClockBase::kHostUtc) ||
        part.kind > RefKind::kMount)
      return false;
    samples.clear();
    for (std::size_t i = 0; i < series.times.size(); ++i)
      samples.push_back({Milliseconds(series.times[i]), series.values[i]});
    if (part.pci != pci.first) pci = {part.pci, part.pci ? ToString(*part.pci) : ""};
    const auto add = [&](const Workload& workload) {
      WriteOwnKey(part, pci.second, series, source.report.path, workload, key);
      into.Add(key, samples);
    };
    for (const auto& workload : source.workloads) {
      if (series.signal != Signal::kGpuUtilisation || workload.subject != series.subject) continue;
      add(workload.detail);
      labelled.insert(series.subject);
    }
    if (series.signal != Signal::kGpuUtilisation || !labelled.contains(series.subject)) add(none);
    source.counts.samples = std::max<std::uint64_t>(source.counts.samples, 1);
    return true;
  });
  std::erase_if(source.workloads, [&](const auto& workload) { return labelled.contains(workload.subject); });
}

}  // namespace walkdown::inline live
