#include "export/reduce/output_reducer.h"

#include <algorithm>
#include <limits>

#include "export/encode/page.h"
#include "model/catalogue/latency_bucket.h"

namespace walkdown::inline exporting {
namespace {

// A host with eight GPUs has some two thousand.
constexpr std::uint64_t kMostSeriesOfAHost = 100'000;

}  // namespace

OutputReducer::OutputReducer(const Cardinality& settings)
    : interval_(settings.interval), reducer_(settings, Reducer::Windows::kByTake, kMostSeriesOfAHost) {}

void OutputReducer::Count(Newest& newest, Duration steady) {
  for (Sample& sample : newest.batch.samples)
    sample.milliseconds = std::max<std::int64_t>(steady / 1ms, taken_ + 1);
  reducer_.Add(newest.batch, Time(steady));
  newest.counted = true;
}

void OutputReducer::Add(std::size_t collector, const CollectorOutput& collected,
                        const SharedEnricher& enricher, Duration steady) {
  if (std::exchange(enricher_, enricher) != enricher || keys_.size() > kMostSeriesOfAHost) keys_.clear();
  Newest& newest = newest_[collector] = {};
  for (const Measurement& measurement : collected.measurements) {
    std::string& key = keys_[measurement.labels.key()][measurement.family];
    if (key.empty()) {
      const LabelList own = enricher->Labels(measurement.labels);
      const std::string name = std::string(measurement.family->name).append(SuffixOf(measurement));
      families_.emplace(name, measurement.family);
      Labels labels{{{"__name__", name}}};
      labels.pairs.insert(labels.pairs.end(), own.begin(), own.end());
      key = KeyOf(std::move(labels));
    }
    newest.batch.Add(key, std::array{Sample{0, measurement.value}});
  }
  Count(newest, steady);
}

std::vector<Measurement> OutputReducer::Measurements(const SampleBatch& batch) const {
  static constexpr Family kMoved{"walkdown_moved_labels_info",
                                 "The labels that cardinality.info took off a part's series"};
  static constexpr Family kHashed{"walkdown_hashed_value_info", "A value that cardinality.hash replaced"};
  // A histogram's buckets must come together and in order, and then its sum.
  std::map<std::tuple<std::string_view, std::string, int, double>, Measurement> ordered;
  for (const SampleBatch::Series& series : batch.series) {
    const Labels labels = LabelsOf(series.key).value_or(Labels{});
    const std::string_view name = labels.Get({"__name__"});
    const auto known = families_.find(name);
    const Family* const lookup = name == kMoved.name ? &kMoved : &kHashed;
    const Family* const family = known == families_.end() ? lookup : known->second;
    LabelSet set;
    for (const auto& [label, value] : labels.pairs) {
      if (label != "__name__" && label != "le") set = set.With(label, value);
    }
    const std::string_view bound = labels.Get({"le"});
    ordered.emplace(std::tuple(family->name, set.key(), bound.empty() ? 1 : 0, ParseBound(bound).value_or(0)),
                    Measurement{family, set.With("le", bound), batch.Of(series).back().value});
  }
  std::vector<Measurement> measurements;
  for (auto& [place, measurement] : ordered) measurements.push_back(std::move(measurement));
  return measurements;
}

std::optional<CollectorOutput> OutputReducer::Take(Time now, Duration steady, bool all, const Log& log) {
  const std::int64_t window = now.time_since_epoch() / std::max<Duration>(interval_, 1us);
  if (std::exchange(window_, window) == window && !all) return std::nullopt;
  for (auto& [collector, newest] : newest_) {
    // A collector with a longer period still stands by its last reading. One that breaks withdraws it.
    if (!newest.counted) Count(newest, steady);
    newest.counted = false;
  }
  taken_ = std::max<std::int64_t>(steady / 1ms, taken_ + 1);
  const SampleBatch taken = reducer_.Take(Time(steady));
  notice_.Follow(reducer_.report(), log);
  return CollectorOutput{.time = now, .measurements = Measurements(taken)};
}

}  // namespace walkdown::inline exporting
