#include "export/reduce/reducer.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "export/reduce/pruning.h"

/// @metrics What an interval keeps
/// - A counter, and a histogram's bucket, sum and count, keep their increase exactly, also across a restart.
///   When a dropped label merges several, their increases are added. One that joins later counts from its
///   first sample.
/// - A gauge keeps its mean. Merged gauges are added if they are bytes, watts or rates, and else averaged.
/// - A gauge whose spike matters, such as a temperature or a link's state, keeps its extreme or the union of
///   its bits, as [the catalogue](catalogue.md#signals) marks it. A summary's quantile keeps its maximum.
/// - An unknown metric is a counter if its name ends in `_total`. Use `keep` for a counter that is named
///   otherwise.

namespace walkdown::inline exporting {
namespace {

// The series of one scrape may come in several requests, which Prometheus sends within five seconds.
constexpr Duration kShortestWait = 10s;
// A counter that misses scrapes for this long still adds all that it counted meanwhile.
constexpr Duration kRemembered = 5min;
// Series that have ended are remembered for a while, beside those that took their place.
constexpr std::uint64_t kOutputsForEachOfBudget = 4;

// A state code has no order, so the one that reads as the least healthy is kept.
double Rank(const MetricNature& nature, double value) {
  const bool coded = nature.exported != nullptr && nature.exported->true_when;
  return coded && nature.summary == Summary::kMin && value == nature.exported->true_when
             ? std::numeric_limits<double>::infinity()
             : value;
}

}  // namespace

Reducer::Reducer(Cardinality settings, Windows windows, std::uint64_t most_tracked)
    : settings_(std::move(settings)),
      windows_(windows),
      most_tracked_(most_tracked),
      window_milliseconds_(windows == Windows::kByTake
                               ? std::numeric_limits<std::int64_t>::max()
                               : std::max<std::int64_t>(settings_.interval / 1ms, 1)) {}

Reducer::Output* Reducer::OutputFor(Labels labels) {
  const std::string name(labels.Get({"__name__"}));
  const bool quantile = !labels.Get({"quantile"}).empty();
  std::string key = KeyOf(std::move(labels));
  if (const auto found = outputs_.find(key); found != outputs_.end()) return &found->second;
  MetricNature nature = NatureOf(name);
  if (quantile) nature.summary = Summary::kMax;
  if (const auto kept = settings_.keep.find(name); kept != settings_.keep.end())
    nature.summary = kept->second;
  const std::string_view family_name = nature.exported == nullptr ? FamilyName(name) : name;
  auto family = families_.find(family_name);
  const Usefulness use = family == families_.end() ? nature.usefulness : family->second.demand.usefulness;
  // Each class has room of its own, so that a flood of detail cannot keep a new GPU out.
  std::uint64_t& of_its_use = outputs_by_use_.at(static_cast<std::size_t>(use));
  if (settings_.budget > 0 && of_its_use / kOutputsForEachOfBudget >= settings_.budget) return nullptr;
  ++of_its_use;
  if (family == families_.end()) {
    family = families_.emplace(family_name, Family()).first;
    family->second.demand = {.family = family->first, .usefulness = use};
  }
  ++family->second.outputs;
  family->second.demand.whole |= name.ends_with("_bucket");
  return &outputs_.emplace(std::move(key), Output{&family->second, nature}).first->second;
}

Reducer::Input* Reducer::Admit(std::string_view key, Time now) {
  const std::uint64_t hash = XXH3_64bits(key.begin(), key.size());
  if (const auto found = inputs_.find(hash); found != inputs_.end()) return &found->second;
  if (inputs_.size() >= most_tracked_) return nullptr;
  const Result<Labels> labels = LabelsOf(key);
  if (!labels || labels->Get({"__name__"}).empty()) return nullptr;
  Pruned pruned = Prune(*labels, settings_);
  Input input{.outputs = {OutputFor(std::move(pruned.kept))}, .touched = now};
  if (input.outputs.front() == nullptr) return nullptr;
  for (Labels& lookup : pruned.lookups) input.outputs.push_back(OutputFor(std::move(lookup)));
  std::erase(input.outputs, nullptr);
  for (Output* const output : input.outputs) ++output->inputs;
  return &inputs_.emplace(hash, std::move(input)).first->second;
}

void Reducer::Close(Output& output) {
  if (output.fold.empty()) return;
  Sample sample = output.fold.Take(output.nature.summary, output.moments.size());
  const ExportedMetric* const exported = output.nature.exported;
  if (std::isinf(sample.value) && exported != nullptr)
    sample.value = exported->true_when.value_or(sample.value);
  if (output.nature.summary == Summary::kCounter) sample.value = output.total;
  output.moments.clear();
  output.ready.push_back(sample);
  output.closed = sample.milliseconds;
}

void Reducer::Place(Output& output, Sample sample, Time now) {
  const std::int64_t window = sample.milliseconds / window_milliseconds_;
  output.touched = now;
  if (window < output.window || sample.milliseconds <= output.closed) {
    report_.late_samples += output.nature.summary == Summary::kCounter ? 0U : 1U;
    return;
  }
  if (std::exchange(output.window, window) != window) Close(output);
  output.marked_stale = false;
  output.fold.Add(output.nature.summary, sample);
  if (!output.nature.adds) return;
  const auto place = std::ranges::lower_bound(output.moments, sample.milliseconds);
  if (place == output.moments.end() || *place != sample.milliseconds)
    output.moments.insert(place, sample.milliseconds);
}

void Reducer::Feed(Input& input, Sample sample, Time now) {
  if (sample.milliseconds <= input.last.milliseconds) return;
  if (const bool ends = IsStaleMarker(sample.value); std::exchange(input.ended, ends) != ends) {
    for (Output* const output : input.outputs) ends ? ++output->ended_inputs : --output->ended_inputs;
  }
  Output& own = *input.outputs.front();
  const ExportedMetric* const exported = own.nature.exported;
  if (!std::isfinite(sample.value) || (exported != nullptr && !Canonical(*exported, sample.value))) return;
  input.touched = now;
  const Sample before = std::exchange(input.last, sample);
  if (own.first == 0) own.first = sample.milliseconds;
  Place(own, {sample.milliseconds, Rank(own.nature, sample.value)}, now);
  for (Output* const lookup : std::span(input.outputs).subspan(1))
    Place(*lookup, {sample.milliseconds, 1}, now);
  if (before.milliseconds > 0) {
    own.total += sample.value >= before.value ? sample.value - before.value : sample.value;
  } else if (sample.milliseconds == own.first) {
    // One that joins later may be an old counter under new labels, whose value is no increase.
    own.total += sample.value;
  }
}

void Reducer::Add(const SampleBatch& batch, Time now) {
  std::vector<std::pair<Sample, Input*>> arrived;
  arrived.reserve(batch.samples.size());
  for (const SampleBatch::Series& series : batch.series) {
    Input* const input = Admit(series.key, now);
    if (input == nullptr) {
      report_.untracked_samples += series.count;
      continue;
    }
    for (const Sample& sample : batch.Of(series)) arrived.emplace_back(sample, input);
  }
  // Else one series would close the windows that the next is to be merged into.
  const auto time = [](const auto& one) { return one.first.milliseconds; };
  if (!std::ranges::is_sorted(arrived, {}, time)) std::ranges::stable_sort(arrived, {}, time);
  for (const auto& [sample, input] : arrived) Feed(*input, sample, now);
}

bool Reducer::IsLive(const Output& output, Time now) const {
  if (!output.ready.empty()) return true;
  return windows_ == Windows::kBySampleTime && !output.marked_stale &&
         now - output.touched <= 2 * std::max<Duration>(settings_.interval, 30s);
}

void Reducer::Ration(Time now) {
  std::vector<Demand*> demands;
  for (auto& [name, family] : families_) demands.emplace_back(&family.demand)->series = 0;
  for (auto& [key, output] : outputs_) {
    const bool live = IsLive(output, now);
    output.family->demand.series += live ? 1U : 0U;
    output.granted &= live;
  }
  ShareBudget(settings_.budget > 0 ? settings_.budget : outputs_.size(), demands);
  report_.exported = 0;
  report_.shed.clear();
  for (const Demand* const demand : demands) {
    report_.exported += demand->granted;
    if (demand->granted < demand->series)
      report_.shed.emplace(demand->family, demand->series - demand->granted);
  }
  // Those that are exported stay so, as far as there is room.
  std::vector<Output*> waiting;
  const auto grant = [](Output& output) {
    std::uint64_t& left = output.family->demand.granted;
    output.granted = left > 0;
    left -= output.granted ? 1U : 0U;
  };
  for (auto& [key, output] : outputs_) {
    if (output.granted) {
      grant(output);
    } else if (IsLive(output, now)) {
      waiting.push_back(&output);
    }
  }
  for (Output* const output : waiting) grant(*output);
}

void Reducer::Forget(Time now) {
  std::erase_if(inputs_, [&](const auto& entry) {
    const Input& input = entry.second;
    if (now - input.touched <= std::max(kRemembered, 2 * settings_.interval)) return false;
    for (Output* const output : input.outputs) {
      --output->inputs;
      output->ended_inputs -= input.ended ? 1U : 0U;
    }
    return true;
  });
  std::erase_if(outputs_, [&](const auto& entry) {
    if (entry.second.inputs > 0) return false;
    Family& family = *entry.second.family;
    --family.outputs;
    --outputs_by_use_.at(static_cast<std::size_t>(family.demand.usefulness));
    return true;
  });
  std::erase_if(families_, [](const auto& entry) { return entry.second.outputs == 0; });
  report_.tracked = inputs_.size();
}

SampleBatch Reducer::Take(Time now, bool all) {
  for (auto& [key, output] : outputs_) {
    const bool quiet = now - output.touched >= std::max(settings_.interval, kShortestWait);
    if (all || quiet || windows_ == Windows::kByTake) Close(output);
    if (!quiet || output.ended_inputs < output.inputs || output.closed == 0 ||
        std::exchange(output.marked_stale, true))
      continue;
    output.ready.push_back({++output.closed, StaleMarker()});
  }
  Ration(now);
  SampleBatch taken;
  for (auto& [key, output] : outputs_) {
    if (output.granted && !output.ready.empty()) taken.Add(key, output.ready);
    output.ready.clear();
  }
  Forget(now);
  return taken;
}

std::vector<std::pair<std::string, std::uint64_t>> MostShed(const Reducer::Report& report) {
  constexpr std::size_t kNamed = 10;
  std::vector<std::pair<std::string, std::uint64_t>> shed(report.shed.begin(), report.shed.end());
  std::ranges::stable_sort(shed, std::greater(), [](const auto& one) { return one.second; });
  if (shed.size() <= kNamed) return shed;
  for (const auto& [name, series] : std::span(shed).subspan(kNamed + 1)) shed[kNamed].second += series;
  shed[kNamed].first = "other";
  shed.resize(kNamed + 1);
  return shed;
}

}  // namespace walkdown::inline exporting
