#include "export/encode/stream_packer.h"

#include <map>
#include <unordered_map>

#include "export/labels/inventory.h"
#include "export/reduce/latency_increases.h"
#include "export/reduce/stream_thinner.h"
#include "formats/parser.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "wire/compression.h"

namespace walkdown::inline exporting {
namespace {

// For a server that has started afresh.
constexpr Duration kRepeatStanding = 10min;

class StreamPacker : public Packer {
 public:
  StreamPacker(std::string run, std::function<std::optional<Duration>()> ahead, StreamThinning thinning)
      : run_(std::move(run)), ahead_(std::move(ahead)), thinning_(std::move(thinning)) {
    if (thinning_.interval > 0s) thinner_.emplace(thinning_.interval);
  }

  void Add(std::size_t, const CollectorOutput& collected, const SharedEnricher& enricher) override {
    enricher_ = enricher;
    latencies_.Observe(collected);
    for (const Measurement& measurement : collected.measurements) {
      const Family& family = *measurement.family;
      if (!measurement.streamed || !family.signal) continue;
      RawSeries& series = SeriesOf(measurement.labels, *family.signal);
      if (!series.times.empty() && series.times.back() >= collected.time) continue;
      const double value = measurement.value * family.scale;
      // The server must not take a host for blind between two intervals.
      series.Append(
          collected.time,
          family.signal == Signal::kSampleInterval ? std::max(value, Seconds(thinning_.interval)) : value, 0);
    }
    for (const Observations& said : collected.records) {
      if (said.report.formats.empty()) continue;
      AppendSource(said, records_);
      items_ += ItemsIn(said);
    }
  }

  void Take(Time now, std::vector<EncodedBatch>& into) override {
    if (!enricher_) return;
    std::string sources;
    const auto close = [&] {
      if (sources.empty()) return;
      const std::string batch =
          EncodeBatch({.agent = enricher_->hostname(), .boot_id = run_, .sequence = ++sequence_});
      into.push_back(
          {BatchKind::kObservations, Zstd(batch + std::exchange(sources, {})), std::exchange(items_, 0)});
    };
    AppendStanding(now, sources);
    const bool detail = thinner_ && thinning_.detail(now);
    if (!thinner_ || thinner_->IsDue(now, detail)) AddLatencies(now);
    Observations samples = TakeSamples(now);
    for (const PackedSamples& packed :
         thinner_ ? thinner_->Pass(std::move(samples), now, detail) : std::vector{Pack(samples)}) {
      if (sources.size() >= kEncodedBatchBytes) close();
      sources += packed.source;
      items_ += packed.samples;
    }
    sources += std::exchange(records_, {});
    close();
  }

 private:
  struct Known {
    RefIndex subject{};
    std::map<Signal, std::size_t> series;
  };

  struct Standing {
    std::string undated;
    Time since;
    Time sent;
  };

  RefIndex Ref(const PartRef& part) {
    const auto [entry, added] = refs_.try_emplace(part, static_cast<RefIndex>(refs_.size()));
    if (added) samples_.refs.push_back(part);
    return entry->second;
  }

  RawSeries& SeriesOf(const LabelSet& labels, Signal signal) {
    const auto [entry, added] = known_.try_emplace(labels.key());
    Known& known = entry->second;
    if (added) known.subject = Ref(labels.part());
    const auto [position, first] = known.series.try_emplace(signal, samples_.series.size());
    if (first)
      samples_.series.push_back({.subject = known.subject,
                                 .signal = signal,
                                 .variant = labels.variant(),
                                 .base = ClockBase::kHostUtc});
    return samples_.series[position->second];
  }

  // The server watches the newest samples by its own clock, so those of a host whose clock is wrong are
  // dated as a scraper would date them. Its events keep their times, and the wall clock corrects them.
  void Date(Time now) {
    const std::optional<Duration> ahead = ahead_();
    if (!ahead) return;
    for (RawSeries& series : samples_.series) {
      if (*ahead == 0s) break;
      series.base = ClockBase::kCollector;
      for (Time& time : series.times) time -= *ahead;
    }
    samples_.series.push_back(
        {.subject = Ref({}), .signal = Signal::kWallClock, .base = ClockBase::kCollector});
    samples_.series.back().Append(now - *ahead, Seconds(now.time_since_epoch()), 0);
  }

  void AddLatencies(Time now) {
    for (const auto& [of, count] : latencies_.Take()) {
      samples_.series.push_back({.subject = Ref(of.first),
                                 .signal = Signal::kBlockRequests,
                                 .variant = ToString(of.second),
                                 .base = ClockBase::kHostUtc});
      samples_.series.back().Append(now, count, 0);
    }
  }

  Observations TakeSamples(Time now) {
    if (samples_.series.empty()) return {};
    for (const LocalGpu& gpu : enricher_->node().gpus) {
      std::map<std::string, JobContext> jobs;
      for (const JobContext& tenant : enricher_->Tenants(gpu)) jobs.emplace(tenant.Job(), tenant);
      jobs.erase("");
      for (const auto& [job, tenant] : jobs)
        samples_.workloads.push_back({{job,
                                       tenant.pod,
                                       {},
                                       tenant.ci_job_id,
                                       job == OwnerOfPod(tenant.pod) ? tenant.pod_namespace : ""},
                                      Ref(gpu.ref),
                                      {ClockBase::kHostUtc, now}});
    }
    Date(now);
    samples_.report = {.path = "agent", .formats = {"agent"}, .status = SourceStatus::kRead};
    samples_.ref_lines.resize(samples_.refs.size());
    refs_.clear();
    known_.clear();
    return std::exchange(samples_, {});
  }

  // Each is sent when it changes, and is dated then.
  void AppendStanding(Time now, std::string& sources) {
    if (std::exchange(described_, enricher_) == enricher_ && now - checked_ < kRepeatStanding) return;
    checked_ = now;
    std::vector<Observations> all = RanksOf(enricher_->node());
    all.insert(all.begin(), InventoryOf(enricher_->hostname(), enricher_->node()));
    std::map<std::string, Standing> current;
    for (Observations& said : all) {
      const std::string key = said.report.path + "/" + said.job_id;
      Standing& standing = current[key] = std::move(standing_[key]);
      std::string undated;
      AppendSource(said, undated);
      if (undated == standing.undated && now - standing.sent < kRepeatStanding) continue;
      if (undated != standing.undated) standing = {std::move(undated), now};
      standing.sent = now;
      ForEachStamp(said, [&](Stamp& stamp, std::uint32_t) { stamp = {ClockBase::kHostUtc, standing.since}; });
      AppendSource(said, sources);
    }
    standing_ = std::move(current);
  }

  std::string run_;
  std::function<std::optional<Duration>()> ahead_;
  StreamThinning thinning_;
  std::optional<StreamThinner> thinner_;
  std::uint64_t sequence_ = 0;
  SharedEnricher enricher_;
  Observations samples_;
  LatencyIncreases latencies_;
  std::map<PartRef, RefIndex> refs_;
  std::unordered_map<std::string, Known> known_;
  std::string records_;
  std::uint64_t items_ = 0;
  SharedEnricher described_;
  Time checked_;
  std::map<std::string, Standing> standing_;
};

}  // namespace

std::uint64_t ItemsIn(const Observations& source) {
  std::uint64_t items = source.events.size() + source.failures.size() + source.steps.size() +
                        source.collectives.size() + source.drops.size() + source.recorders.size();
  for (const RawSeries& series : source.series) items += series.times.size();
  return items;
}

std::unique_ptr<Packer> MakeStreamPacker(std::string run, std::function<std::optional<Duration>()> ahead,
                                         StreamThinning thinning) {
  return std::make_unique<StreamPacker>(std::move(run), std::move(ahead), std::move(thinning));
}

}  // namespace walkdown::inline exporting
