// The pace, from the job's own step times.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/statistics.h"
#include "diagnose/episode.h"
#include "diagnose/symptom/pace.h"
#include "diagnose/symptom/shift.h"
#include "diagnose/triggers.h"

namespace walkdown::inline diagnose {
namespace {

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
    if (step.duration > 0s && (pause == pauses.end() || *pause >= step.number)) steps.push_back(&step);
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

void FindStalls(const std::vector<const Step*>& steps, const Curve& costs, const Levels& found, bool dated,
                Symptom& symptom) {
  const std::vector<Level>& levels = found.levels;
  // Uneven steps reach a quarter more by chance.
  const double stall_ratio = std::max(kStallRatio, 1 + found.Detectable(1, costs.size()));
  std::vector<std::size_t> stalls;
  double lost_seconds = 0;
  for (const Level& level : levels) {
    for (std::size_t i = level.first; i < level.last; ++i) {
      // The step in which a change of level falls belongs to neither side.
      const double usual = i + 1 == level.last && &level != &levels.back()
                               ? std::max(level.value, (&level + 1)->value)
                               : level.value;
      if (costs[i].value < usual * std::min(stall_ratio, 2.0)) continue;
      stalls.push_back(i);
      lost_seconds += costs[i].value - usual;
    }
  }
  for (const std::size_t i : stalls) {
    if (dated) symptom.stalls.push_back({costs[i].from, costs[i].to});
  }
  // Stalls at a fixed count of steps are checkpoints or evaluation that the log does not mention.
  std::set<std::int64_t> periods;
  for (std::size_t i = 1; i < stalls.size(); ++i)
    periods.insert(steps[stalls[i]]->number - steps[stalls[i - 1]]->number);
  if (periods.size() < 2) return;

  const double share = lost_seconds / (Mean(Values(costs)).value_or(1) * static_cast<double>(costs.size()));
  if (symptom.slowdown || share < kPlainStepSlowdown / 3) return;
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

// A progress bar has no times. When its steps together last as long as the GPUs worked, they fill that time.
std::optional<Time> StartOfUndatedSteps(const Evidence& evidence, const std::optional<Activity>& activity,
                                        Duration length) {
  // The GPUs' first and last samples, and the log's last line, may each be a scrape or two off.
  constexpr Duration kSlack = 150s;
  if (!activity || !evidence.job ||
      std::chrono::abs(activity->busy.Length() - length) > std::min(kSlack, length / 4))
    return std::nullopt;
  return activity->busy.from + (activity->busy.Length() - length) / 2;
}

// With enough digits to show the change.
std::string StepLength(double seconds, double change) {
  return change < 0.05 ? fmt::format("{:.4g} s", seconds) : FormatDuration(FromSeconds(seconds));
}

// When each step ended, counted from the start of the first.
std::map<const Step*, Duration> StepEnds(const Evidence& evidence) {
  constexpr double kMostStepsALine = 1e6;
  std::map<const Step*, Duration> ends;
  double seconds = 0;
  const Step* previous = nullptr;
  for (const Step& step : evidence.steps) {
    const double steps =
        previous == nullptr ? 1 : static_cast<double>(step.number) - static_cast<double>(previous->number);
    seconds += Seconds(step.duration) * std::min(steps, kMostStepsALine);
    ends.emplace(&step, FromSeconds(seconds));
    previous = &step;
  }
  return ends;
}

// Whether the step that is under way is as slow as the last one, which is not so after a checkpoint or an
// evaluation. GPUs work unevenly through a step, so its start is held against the starts of the usual ones.
bool NextStepIsSlowToo(const Curve& work, const Curve& costs, double usual) {
  constexpr std::size_t kFewestSamples = 3;
  constexpr std::size_t kStepsCompared = 8;
  const Point& last = costs.back();
  const Duration begun = work.back().to - last.to;
  const auto start_after = [&](const Point& step) { return Within(work, {step.to + 1us, step.to + begun}); };
  const Curve now = start_after(last);
  if (now.size() < kFewestSamples || Seconds(begun) > last.value || costs.size() < kStepsCompared + 2)
    return false;
  std::vector<double> before;
  for (const Point& step : std::span(costs).last(kStepsCompared + 2).first(kStepsCompared))
    before.push_back(Mean(Values(start_after(step))).value_or(0));
  const double slower = Median(std::move(before)).value_or(0) / Mean(Values(now)).value_or(0);
  return slower > 1 + kSmallestActivitySlowdown && slower < kStallRatio * last.value / usual;
}

// A slow step or two are too few for a level. They are enough when the GPUs, sampled many times in each step,
// have done less work since the first of them.
std::optional<Shift> FindFreshSlowdown(const Evidence& evidence, const Curve& costs, double usual) {
  const auto is_usual = [&](const Point& step) { return step.value < usual * (1 + 2 * kPlainStepSlowdown); };
  const Curve slow(std::find_if(costs.rbegin(), costs.rend(), is_usual).base(), costs.end());
  if (slow.empty()) return std::nullopt;
  const Interval span{slow.front().from, slow.back().to};
  Curve work = MedianOverGpus(evidence, Signal::kTensorActivity);
  if (work.empty()) work = MedianOverGpus(evidence, Signal::kGpuPower);
  const std::optional<double> before = MedianWithin(work, {span.from - 2min, span.from});
  if (!before || Within(work, span).size() < kLevelPoints ||
      MedianWithin(work, span) > *before / (1 + kSmallestActivitySlowdown))
    return std::nullopt;
  if (slow.size() == 1 && !NextStepIsSlowToo(work, costs, usual)) return std::nullopt;
  const double worst = std::ranges::min(Values(slow));
  return Shift{usual,
               worst,
               {.shifts = {span.from},
                .span = span,
                .fraction = worst / usual - 1,
                .fact = {.origin = slow.front().origin}}};
}

}  // namespace

void MeasureSteps(const Evidence& evidence, const std::optional<Activity>& activity, Symptom& symptom) {
  const std::vector<const Step*> steps = SteadySteps(evidence);
  if (steps.empty()) return;
  const bool stamped = std::ranges::all_of(steps, [](const Step* step) { return step->time.has_value(); });
  const std::map<const Step*, Duration> ends =
      stamped ? std::map<const Step*, Duration>() : StepEnds(evidence);
  const std::optional<Time> start =
      stamped ? std::nullopt : StartOfUndatedSteps(evidence, activity, ends.rbegin()->second);
  const bool dated = stamped || start;
  Curve costs;
  std::vector<double> spacings;
  for (const Step* const step : steps) {
    const Time end = stamped ? step->time.value_or(Time()) : start.value_or(Time()) + ends.at(step);
    if (!costs.empty()) spacings.push_back(Seconds(end - costs.back().to));
    costs.push_back(
        {.from = end - step->duration, .to = end, .value = Seconds(step->duration), .origin = step->origin});
  }
  const Levels found = FindLevels(Values(costs));
  symptom.step_time = FromSeconds(std::ranges::min(found.levels, {}, &Level::value).value);
  if (stamped) symptom.running.from = costs.front().to;
  if (dated) symptom.resolution = std::max(FromSeconds(Median(spacings).value_or(0)), *symptom.step_time);
  if (steps.size() < 2 * kLevelPoints) return;
  symptom.pace_measured = true;
  symptom.pace_from_steps = true;
  // A change that just reaches the threshold shows half of the time. Two standard errors more nearly always
  // do.
  symptom.smallest_detectable = found.Detectable(costs.size() / 2, costs.size() / 2) * (1 + 2 / found.score);
  std::optional<Shift> change = FindSlowdown(costs, found);
  if (!change && stamped) change = FindFreshSlowdown(evidence, costs, found.levels.back().value);
  if (change) {
    constexpr auto kManners = std::to_array<std::string_view>({"rose", "crept up", "rose, again and again,"});
    change->slowdown.fact.text = fmt::format("step time {} from {} to {}",
                                             kManners.at(static_cast<std::size_t>(change->slowdown.course)),
                                             StepLength(change->baseline, change->slowdown.fraction),
                                             StepLength(change->worst, change->slowdown.fraction));
    symptom.slowdown = std::move(change->slowdown);
  }
  FindStalls(steps, costs, found, dated, symptom);
  if (dated) {
    symptom.costs = std::move(costs);
  } else if (symptom.slowdown) {
    symptom.slowdown = Slowdown{.fraction = symptom.slowdown->fraction, .fact = symptom.slowdown->fact};
  }
}

}  // namespace walkdown::inline diagnose
