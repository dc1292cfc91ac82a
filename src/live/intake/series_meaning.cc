#include "live/intake/series_meaning.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/metrics/metric_sink.h"
#include "live/intake/own_series.h"
#include "model/observations/scheduling.h"
#include "store/chunk.h"
#include "wire/otlp.h"

namespace walkdown::inline live {
namespace {

std::string_view NameOf(const Labels& labels, const MetricAliases& aliases) {
  const std::string_view name = labels.Get({"__name__"});
  const auto alias = aliases.find(name);
  return alias == aliases.end() ? name : alias->second;
}

std::optional<SeriesMeaning> MeaningOfBucket(std::string_view name, const Labels& labels) {
  const std::string_view family = Before(name, "_bucket");
  if (family != kDiskLatencyName && family != kProcessLatencyName) return std::nullopt;
  const std::optional<double> bound = ParseBound(labels.Get({"le"}));
  const std::string job = family == kProcessLatencyName ? WorkloadOf(labels).JobName() : "";
  if (!bound || (family == kProcessLatencyName && job.empty())) return std::nullopt;
  return SeriesMeaning{.part = {.kind = RefKind::kDisk,
                                .device = std::string(labels.Get({"hostname"})),
                                .name = std::string(labels.Get({"storage_device"}))},
                       .bucket = LatencyBucket{std::string(labels.Get({"operation"})), *bound, job}};
}

// A state that held for a moment matters, where a level that did would not.
bool IsState(Signal signal) {
  return signal == Signal::kLinkUp || signal == Signal::kLastXid || signal == Signal::kPauseStorm;
}

void Thin(const StoredSeries& stored, std::optional<Signal> signal, const Thinning& thinning,
          std::vector<Sample>& samples) {
  constexpr std::size_t kMostChanges = 1000;
  const bool counter = signal && Describe(*signal).type == SignalType::kCounter;
  const bool state = signal && IsState(*signal);
  samples = stored.samples;
  if (!stored.rollups.mean.empty()) {
    // A mean of codes or of bits is none of them.
    const bool coded = counter || state || signal == Signal::kThrottleReasons ||
                       signal == Signal::kBootTime || signal == Signal::kWallClock;
    const Rollups& rollups = stored.rollups;
    const std::vector<Sample>& column = coded ? rollups.maximum : rollups.mean;
    std::ranges::copy(signal == Signal::kLinkUp ? rollups.minimum : column, std::back_inserter(samples));
    Settle(samples);
  }
  const std::size_t older = samples.size() - std::min(samples.size(), thinning.newest);
  Time next_bucket = Interval{}.from;
  std::size_t kept = 0;
  for (std::size_t i = thinning.spacing == 0s ? older : 0; i < samples.size(); ++i) {
    const bool changed =
        state && kept > 0 && kept < kMostChanges && samples[i].value != samples[kept - 1].value;
    const Time time = samples[i].time();
    if (i < older && !changed && time < next_bucket) continue;
    if (i < older) next_bucket = time - time.time_since_epoch() % thinning.spacing + thinning.spacing;
    samples[kept++] = samples[i];
  }
  samples.resize(kept);
}

}  // namespace

std::optional<SeriesMeaning> MeaningOf(const Labels& labels, const MetricAliases& aliases) {
  // Any user's process could have sent it.
  if (!labels.Get({kOfUserLabel}).empty()) return std::nullopt;
  const std::string_view name = NameOf(labels, aliases);
  if (name == kOwnName) {
    const std::optional<OwnSeries> own = ReadOwn(labels);
    if (!own) return std::nullopt;
    return SeriesMeaning{.part = own->part,
                         .signal = own->series.signal,
                         .job = own->workload.JobName(),
                         .ci_run = own->workload.ci_run,
                         .pod = own->workload.pod,
                         .space = own->workload.space,
                         .bucket = own->series.signal == Signal::kBlockRequests
                                       ? ParseLatencyBucket(own->series.variant)
                                       : std::nullopt};
  }
  const bool names_host = name == "node_uname_info";
  if (!names_host && !FindExportedMetric(name)) return MeaningOfBucket(name, labels);
  Observations said;
  Sink sink(said);
  const MetricSink::Handle handle = MetricSink(sink).Open(name, labels, 0);
  if (names_host)
    return SeriesMeaning{.part = {.device = std::string(Address(labels))}, .aliases = said.aliases};
  if (!handle.match) return std::nullopt;
  SeriesMeaning meaning{said.ref(handle.subject), handle.match->metric->signal, handle.match->metric,
                        said.aliases};
  if (handle.workload) {
    const Workload& workload = said.workloads[*handle.workload].detail;
    meaning.job = workload.JobName();
    meaning.ci_run = workload.ci_run;
    meaning.pod = workload.pod;
    meaning.space = workload.space;
  }
  return meaning;
}

Observations ObservationsOf(const std::string& device, const DeviceSeries& stored, const Thinning& thinning,
                            const MetricAliases& aliases) {
  Observations said{.report = {.path = "metrics/" + device,
                               .formats = {"server"},
                               .status = SourceStatus::kRead,
                               .queried = true}};
  Sink sink(said);
  MetricSink metrics(sink);
  said.series.reserve(stored.size());
  said.report.queries.reserve(stored.size());
  Labels labels;
  Labels opened;  // Those that `metrics` saw last.
  std::string matchers;
  std::vector<Sample> samples;
  for (const auto& [key, series] : stored) {
    std::ignore = ReadLabels(key, labels);
    const std::string_view name = NameOf(labels, aliases);
    const auto line = static_cast<std::uint32_t>(said.report.queries.size() + 1);
    if (std::optional<OwnSeries> own = name == kOwnName ? ReadOwn(labels) : std::nullopt) {
      if (own->series.signal == Signal::kBlockRequests) continue;
      said.report.queries.emplace_back(labels.Get({"source"}));
      own->series.subject = sink.Ref(own->part, line);
      Thin(series, own->series.signal, thinning, samples);
      own->series.times.reserve(samples.size());
      own->series.values.reserve(samples.size());
      for (const Sample& sample : samples) own->series.Append(sample.time(), sample.value, line);
      said.counts += {.series = 1, .samples = own->series.times.size()};
      if (own->series.times.empty()) continue;
      own->workload.seen = {own->series.times.front(), own->series.times.back()};
      if (!own->workload.JobName().empty())
        said.workloads.push_back({own->workload, own->series.subject, {}, line});
      said.series.push_back(std::move(own->series));
      continue;
    }
    if (name.ends_with("_bucket")) continue;
    const bool sibling = labels.DiffersOnlyInName(opened);
    if (!sibling) matchers = MatchersOf(labels);
    said.report.queries.push_back(QueryWith(labels.Get({"__name__"}), matchers));
    MetricSink::Handle handle =
        sibling ? metrics.OpenSibling(name, labels, line) : metrics.Open(name, labels, line);
    std::swap(labels, opened);
    if (!handle.match) continue;
    Thin(series, handle.match->metric->signal, thinning, samples);
    std::vector<Time> times(samples.size());
    std::vector<double> values(samples.size());
    std::ranges::transform(samples, times.begin(), &Sample::time);
    std::ranges::transform(samples, values.begin(), &Sample::value);
    metrics.AddWhole(std::move(handle), std::move(times), std::move(values), line);
  }
  return said;
}

}  // namespace walkdown::inline live
