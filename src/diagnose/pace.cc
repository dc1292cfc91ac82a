#include "diagnose/pace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/episode.h"

namespace walkdown {
namespace {

// A level needs this many points on each side of a change.
constexpr std::size_t kLevelPoints = 5;
// Healthy step times vary by under 1%, and the mildest slow GPU in a public report cost about 6%.
constexpr double kSmallestStepSlowdown = 0.03;
// GPU activity is sampled, and aliases with the step, so it has to move further.
constexpr double kSmallestActivitySlowdown = 0.06;
// A server's load follows its clients, so only a large change counts.
constexpr double kSmallestServingSlowdown = 0.3;
constexpr double kStallRatio = 1.25;

struct Level {
  std::size_t first = 0;
  std::size_t last = 0;
  double value = 0;
};

std::vector<double> Slice(const std::vector<double>& values, std::size_t first, std::size_t last) {
  const auto slice = std::span(values).subspan(first, last - first);
  return {slice.begin(), slice.end()};
}

// A running median keeps steps sharp and removes spikes of one or two points.
std::vector<double> Smoothed(const std::vector<double>& values) {
  std::vector<double> smooth(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    smooth[i] =
        Median(Slice(values, i - std::min<std::size_t>(i, 2), std::min(values.size(), i + 3))).value_or(0);
  }
  return smooth;
}

// Splits where the medians of the two sides differ by `smallest` and by more than noise could explain.
std::vector<Level> FindLevels(const std::vector<double>& costs, double smallest) {
  constexpr double kStandardErrors = 6;
  constexpr std::size_t kMostLevels = 64;
  const std::vector<double> smooth = Smoothed(costs);
  std::vector<double> differences;
  for (std::size_t i = 1; i < costs.size(); ++i) differences.push_back((costs[i] - costs[i - 1]) / smooth[i]);
  const double noise = RobustDeviation(differences).value_or(0) / std::numbers::sqrt2;
  const auto level = [&](std::size_t first, std::size_t last) {
    return Level{first, last, Median(Slice(costs, first, last)).value_or(0)};
  };

  std::vector<Level> levels{level(0, costs.size())};
  for (std::size_t i = 0; i < levels.size() && levels.size() < kMostLevels;) {
    const Level whole = levels[i];
    if (const std::optional<std::size_t> split =
            BestSplit(Slice(smooth, whole.first, whole.last), kLevelPoints)) {
      const Level left = level(whole.first, whole.first + *split);
      const Level right = level(left.last, whole.last);
      const double change = std::max(left.value, right.value) / std::min(left.value, right.value) - 1;
      const double fewer = static_cast<double>(std::min(*split, right.last - right.first));
      // Half the effect is enough to split: a slow stretch in the middle is diluted by what follows it.
      const double mean_change = std::abs(Mean(Slice(smooth, left.first, left.last)).value_or(0) -
                                          Mean(Slice(smooth, right.first, right.last)).value_or(0)) /
                                 whole.value;
      if (std::max(change, mean_change) >=
          std::max(smallest / 2, kStandardErrors * noise / std::sqrt(fewer))) {
        levels[i] = left;
        levels.insert(levels.begin() + static_cast<std::ptrdiff_t>(i) + 1, right);
        continue;
      }
    }
    ++i;
  }
  return levels;
}

struct Shift {
  double baseline = 0;
  double worst = 0;
  Slowdown slowdown;
};

// `costs` rise when the work slows. The baseline is the best level so far, since warm-up can be long.
std::optional<Shift> FindSlowdown(const Curve& costs, const std::vector<Level>& levels, double smallest) {
  std::optional<Shift> change;
  double best = levels.front().value;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    const Level& level = levels[i];
    best = std::min(best, level.value);
    if (level.value < best * (1 + smallest)) continue;
    const Point& first = costs[level.first];
    if (!change)
      change = Shift{.baseline = best,
                     .slowdown = {.span = {.from = first.from}, .fact = {.origin = first.origin}}};
    if (level.value > levels[i - 1].value) change->slowdown.shifts.push_back(first.from);
    change->slowdown.span.to = costs[level.last - 1].to;
    change->worst = std::max(change->worst, level.value);
    change->slowdown.fraction = change->worst / change->baseline - 1;
  }
  return change;
}

// The steps at the last batch size, without warm-up, checkpoints and evaluation.
std::vector<const Step*> SteadySteps(const Evidence& evidence) {
  std::set<std::int64_t> pauses;
  for (const Event& event : evidence.events) {
    if (event.kind == EventKind::kCheckpoint && event.code) pauses.insert(*event.code);
  }
  std::vector<const Step*> steps;
  const Step* previous = nullptr;
  for (const Step& step : evidence.steps) {
    if (previous != nullptr && step.batch_size && previous->batch_size &&
        step.batch_size != previous->batch_size)
      steps.clear();
    // A line averages the steps since the last one, and a checkpoint delays the step after it.
    const auto pause = pauses.lower_bound(previous == nullptr ? step.number : previous->number);
    if (pause == pauses.end() || *pause >= step.number) steps.push_back(&step);
    previous = &step;
  }
  const auto warming_up = [&] {
    return steps.size() > 2 &&
           Seconds(steps[0]->duration) > 1.1 * Seconds(std::min(steps[1]->duration, steps[2]->duration));
  };
  for (std::size_t dropped = 0; dropped < 2 * kLevelPoints && warming_up(); ++dropped)
    steps.erase(steps.begin());
  return steps;
}

void FindStalls(const std::vector<const Step*>& steps, const Curve& costs, const std::vector<Level>& levels,
                Symptom& symptom) {
  std::vector<std::size_t> stalls;
  double lost_seconds = 0;
  for (const Level& level : levels) {
    for (std::size_t i = level.first; i < level.last; ++i) {
      // The step in which a change of level falls belongs to neither side.
      const double usual = i + 1 == level.last && &level != &levels.back()
                               ? std::max(level.value, (&level + 1)->value)
                               : level.value;
      if (costs[i].value < usual * kStallRatio) continue;
      stalls.push_back(i);
      lost_seconds += costs[i].value - usual;
    }
  }
  for (const std::size_t i : stalls) {
    if (steps[i]->time) symptom.stalls.push_back({costs[i].from, costs[i].to});
  }
  // Stalls at a fixed count of steps are checkpoints or evaluation that the log does not mention.
  std::set<std::int64_t> periods;
  for (std::size_t i = 1; i < stalls.size(); ++i)
    periods.insert(steps[stalls[i]]->number - steps[stalls[i - 1]]->number);
  if (periods.size() < 2) return;

  const double share = lost_seconds / (Mean(Values(costs)).value_or(1) * static_cast<double>(costs.size()));
  if (symptom.slowdown || share < kSmallestStepSlowdown / 3) return;
  symptom.slowdown =
      Slowdown{.shifts = {costs[stalls.front()].from},
               .span = {costs[stalls.front()].from, costs[stalls.back()].to},
               .fraction = share,
               .sustained = false,
               .fact = {Layer::kSymptom,
                        fmt::format("{} of {} steps stalled, losing {}; a normal step takes {}",
                                    stalls.size(), costs.size(), FormatDuration(FromSeconds(lost_seconds)),
                                    FormatDuration(symptom.step_time.value_or(0s))),
                        costs[stalls.front()].origin}};
}

// At each sample time of the longest curve, the median over all of them.
Curve MedianCurve(const std::vector<Curve>& curves) {
  if (curves.empty()) return {};
  Curve median = *std::ranges::max_element(curves, {}, &Curve::size);
  for (Point& point : median) {
    std::vector<double> values;
    for (const Curve& curve : curves) {
      if (const Point* const found = PointAt(curve, point.to)) values.push_back(found->value);
    }
    point.value = Median(std::move(values)).value_or(0);
  }
  return median;
}

// Of the working GPUs that were ever under load.
Curve MedianOverGpus(const Evidence& evidence, Signal signal) {
  std::vector<Curve> curves;
  for (const PartIndex gpu : WorkingGpus(evidence)) {
    const Curve utilisation = evidence.series.CurveOf(gpu, Signal::kGpuUtilisation);
    if (!utilisation.empty() && std::ranges::max(utilisation, {}, &Point::value).value < 0.5) continue;
    if (Curve curve = evidence.series.CurveOf(gpu, signal); curve.size() > 1)
      curves.push_back(std::move(curve));
  }
  return MedianCurve(curves);
}

// `rises_with_speed` tells throughput from latency.
void MeasureCurve(Curve curve, bool rises_with_speed, double smallest, std::string_view name,
                  Symptom& symptom) {
  curve = Within(std::move(curve), symptom.running);
  std::erase_if(curve, [](const Point& point) { return point.value <= 0; });
  if (symptom.slowdown || curve.size() < 2 * kLevelPoints) return;
  const auto cost = [&](double value) { return rises_with_speed ? 1 / value : value; };
  for (Point& point : curve) point.value = cost(point.value);
  symptom.pace_measured = true;
  symptom.resolution = (curve.back().to - curve.front().to) / static_cast<std::int64_t>(curve.size());
  if (std::optional<Shift> change = FindSlowdown(curve, FindLevels(Values(curve), smallest), smallest)) {
    change->slowdown.fact.text = fmt::format("{} went from {} to {}", name, Figure(cost(change->baseline)),
                                             Figure(cost(change->worst)));
    symptom.slowdown = std::move(change->slowdown);
  }
}

}  // namespace

std::optional<Activity> FindActivity(const Evidence& evidence) {
  // A GPU that idles, or spins in a collective, draws well under half of its working power.
  constexpr double kQuietShare = 0.4;
  const Curve power = MedianOverGpus(evidence, Signal::kGpuPower);
  if (power.empty()) return std::nullopt;
  const double working = Quantile(Values(power), 0.95).value_or(0);
  const Curve tensor = MedianOverGpus(evidence, Signal::kTensorActivity);
  const auto is_busy = [&](const Point& point) {
    const Point* const computing = PointAt(tensor, point.to);
    return point.value >= working * kQuietShare || (computing != nullptr && computing->value > 0.02);
  };
  const auto first = std::ranges::find_if(power, is_busy);
  const auto quiet = std::find_if(power.rbegin(), power.rend(), is_busy).base();
  if (first == power.end()) return std::nullopt;
  Activity activity{.busy = {first->to, std::prev(quiet)->to}};
  if (std::cmp_less(power.end() - quiet, kSustainedPoints)) return activity;

  const Interval just_after{quiet->to, (quiet + kSustainedPoints - 1)->to};
  const bool hung =
      MedianWithin(MedianOverGpus(evidence, Signal::kGpuUtilisation), just_after).value_or(0) >= 0.5;
  const std::string text =
      fmt::format("GPU power fell from {:.0f} W to {:.0f} W at {}{}", working,
                  MedianWithin(power, just_after).value_or(0), ClockTime(quiet->Middle()),
                  hung ? " while utilisation stayed high, as in a hang" : "");
  activity.stopped =
      Stop{.hung = hung, .onset = quiet->Middle(), .fact = {Layer::kSymptom, text, quiet->origin}};
  return activity;
}

void MeasureSteps(const Evidence& evidence, Symptom& symptom) {
  const std::vector<const Step*> steps = SteadySteps(evidence);
  if (steps.empty()) return;
  const bool dated = std::ranges::all_of(steps, [](const Step* step) { return step->time.has_value(); });
  Curve costs;
  std::vector<double> spacings;
  for (const Step* const step : steps) {
    const Time end = step->time.value_or(Time());
    if (!costs.empty()) spacings.push_back(Seconds(end - costs.back().to));
    costs.push_back(
        {.from = end - step->duration, .to = end, .value = Seconds(step->duration), .origin = step->origin});
  }
  const std::vector<Level> levels = FindLevels(Values(costs), kSmallestStepSlowdown);
  symptom.step_time = FromSeconds(std::ranges::min(levels, {}, &Level::value).value);
  if (dated) {
    symptom.running.from = costs.front().to;
    symptom.resolution = std::max(FromSeconds(Median(spacings).value_or(0)), *symptom.step_time);
  }
  if (steps.size() < 2 * kLevelPoints) return;
  symptom.pace_measured = true;
  symptom.pace_from_steps = true;
  if (std::optional<Shift> change = FindSlowdown(costs, levels, kSmallestStepSlowdown)) {
    change->slowdown.fact.text =
        fmt::format("step time rose from {} to {}", FormatDuration(FromSeconds(change->baseline)),
                    FormatDuration(FromSeconds(change->worst)));
    symptom.slowdown = std::move(change->slowdown);
  }
  FindStalls(steps, costs, levels, symptom);
  if (symptom.slowdown && !dated)
    symptom.slowdown = Slowdown{.fraction = symptom.slowdown->fraction, .fact = symptom.slowdown->fact};
}

void MeasureServing(const Evidence& evidence, Symptom& symptom) {
  std::vector<Curve> latencies;
  for (const PartIndex host : evidence.series.PartsWith(Signal::kRequestTime)) {
    latencies.push_back(Ratio(evidence.series.CurveOf(host, Signal::kRequestTime),
                              evidence.series.CurveOf(host, Signal::kRequests)));
  }
  // One slow replica is a symptom even while the others are fine, so each is measured apart.
  for (Curve& latency : latencies)
    MeasureCurve(std::move(latency), false, kSmallestServingSlowdown, "seconds a request", symptom);
  for (const PartIndex host : evidence.series.PartsWith(Signal::kServedWork)) {
    MeasureCurve(evidence.series.CurveOf(host, Signal::kServedWork), true, kSmallestServingSlowdown,
                 "inference throughput a second", symptom);
  }
}

void MeasureGpuWork(const Evidence& evidence, Symptom& symptom) {
  Symptom measured{.running = symptom.running};
  MeasureCurve(MedianOverGpus(evidence, Signal::kTensorActivity), true, kSmallestActivitySlowdown,
               "median tensor activity", measured);
  if (!measured.pace_measured) {
    MeasureCurve(MedianOverGpus(evidence, Signal::kGpuPower), true, kSmallestActivitySlowdown,
                 "median GPU power in watts", measured);
  }
  for (const PartIndex host : measured.pace_measured ? std::vector<PartIndex>() : evidence.series.PartsWith(Signal::kHostGpuBusy)) {
    // sFlow sums a host's GPUs, and an idle host must count as very slow and not as unmeasured.
    Curve busy = evidence.series.CurveOf(host, Signal::kHostGpuBusy);
    for (Point& point : busy) point.value = std::max(point.value, 0.01);
    MeasureCurve(std::move(busy), true, kSmallestServingSlowdown, "the busy share of a host's GPUs", measured);
  }
  symptom.pace_measured = symptom.pace_measured || measured.pace_measured;
  symptom.resolution = std::max(symptom.resolution, measured.resolution);
  if (!symptom.slowdown) {
    symptom.slowdown = std::move(measured.slowdown);
  } else if (measured.slowdown) {
    // Step lines without times say how much, and the GPUs say when.
    symptom.slowdown->shifts = measured.slowdown->shifts;
    symptom.slowdown->span = measured.slowdown->span;
  }
}

}  // namespace walkdown
