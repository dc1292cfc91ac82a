#include "export/reduce/stream_thinner.h"

#include <algorithm>

#include "formats/stream/stream.h"
#include "wire/compression.h"

namespace walkdown::inline exporting {
namespace {

constexpr Duration kKeptInFull = 10min;
constexpr std::size_t kLargestSource = std::size_t{256} << 20U;

}  // namespace

PackedSamples Pack(const Observations& source) {
  PackedSamples packed;
  for (const RawSeries& series : source.series) packed.samples += series.times.size();
  if (packed.samples > 0) AppendSource(source, packed.source);
  return packed;
}

void StreamThinner::Hold(const Observations& samples) {
  for (const RawSeries& series : samples.series) {
    const Summary summary = SummaryOf(series.signal);
    Held& held = held_[{samples.ref(series.subject), series.signal, series.variant, series.base}];
    for (std::size_t i = 0; i < series.times.size(); ++i) {
      const double value = series.values[i];
      const bool reset = summary == Summary::kCounter && value < std::exchange(held.last, value);
      // With the samples on both sides of a reset, the increase is what all of them would give.
      if (reset && !held.fold.empty()) held.closed.push_back(held.fold.Take(summary));
      held.fold.Add(summary, {Milliseconds(series.times[i]), value});
      if (reset) held.closed.push_back(held.fold.Take(summary));
    }
  }
}

PackedSamples StreamThinner::Summarise() {
  Observations summary{.report = report_};
  std::map<PartRef, RefIndex> refs;
  const auto ref = [&](const PartRef& part) {
    const auto [entry, added] = refs.try_emplace(part, static_cast<RefIndex>(refs.size()));
    if (added) summary.refs.push_back(part);
    return entry->second;
  };
  std::erase_if(held_,
                [](const auto& entry) { return entry.second.fold.empty() && entry.second.closed.empty(); });
  for (auto& [key, held] : held_) {
    const auto& [part, signal, variant, base] = key;
    if (!held.fold.empty()) held.closed.push_back(held.fold.Take(SummaryOf(signal)));
    RawSeries& series = summary.series.emplace_back(
        RawSeries{.subject = ref(part), .signal = signal, .variant = variant, .base = base});
    for (const Sample& sample : std::exchange(held.closed, {})) series.Append(sample.time(), sample.value, 0);
  }
  for (const auto& [part, workload] : workloads_)
    summary.workloads.emplace_back(workload).subject = ref(part);
  summary.ref_lines.resize(summary.refs.size());
  return Pack(summary);
}

std::vector<PackedSamples> StreamThinner::Pass(Observations samples, Time now, bool detail) {
  std::vector<PackedSamples> sources;
  const bool due = IsDue(now, detail);
  window_ = now.time_since_epoch() / interval_;
  std::erase_if(unsent_, [&](const auto& one) { return std::chrono::abs(now - one.first) > kKeptInFull; });
  if (detail) {
    for (const auto& [time, packed] : std::exchange(unsent_, {}))
      sources.push_back({Decompress("zstd", packed.source, kLargestSource).value_or(""), packed.samples});
    sources.push_back(Pack(samples));
    held_.clear();
    return sources;
  }
  bool jobs_changed = false;
  if (!samples.series.empty()) {
    const auto same = [&](const Reported<Workload>& current, const auto& before) {
      return samples.ref(current.subject) == before.first && current.detail.job == before.second.detail.job;
    };
    jobs_changed = !std::ranges::equal(samples.workloads, workloads_, same);
    // One job's samples must not count for the next, which the server should hear of at once.
    if (jobs_changed) sources.push_back(Summarise());
    workloads_.clear();
    for (const Reported<Workload>& workload : samples.workloads)
      workloads_.emplace_back(samples.ref(workload.subject), workload);
    report_ = samples.report;
    Hold(samples);
    // These are increases, which would count twice if they came again.
    std::erase_if(samples.series,
                  [](const RawSeries& series) { return series.signal == Signal::kBlockRequests; });
    std::string& kept = unsent_.emplace_back(now, Pack(samples)).second.source;
    kept = Zstd(kept);
    kept.shrink_to_fit();
  }
  if (due || jobs_changed) sources.push_back(Summarise());
  return sources;
}

}  // namespace walkdown::inline exporting
