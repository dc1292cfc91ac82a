#include "diagnose/symptom/shift.h"

#include <algorithm>
#include <numeric>

#include "diagnose/triggers.h"

namespace walkdown::inline diagnose {
namespace {

// A few quick steps between two like levels, as when a loss scaler skips updates, are no baseline.
bool IsDip(const Levels& found, std::size_t i) {
  const std::vector<Level>& levels = found.levels;
  return i > 0 && i + 1 < levels.size() && 2 * levels[i].size() < levels[i - 1].size() &&
         !found.IsAbove(levels[i + 1], levels[i - 1]);
}

// GPUs run a little faster until they are warm.
bool IsColdStart(const Curve& costs, const std::vector<Level>& levels) {
  constexpr Duration kUntilWarm = 3min;
  return levels.size() > 1 && 4 * levels[0].size() < costs.size() &&
         costs[levels[0].last].from - costs.front().from < kUntilWarm &&
         levels[1].value < levels[0].value * (1 + kPlainStepSlowdown);
}

Shift ShiftOfCreep(const Curve& costs, const Creep& creep) {
  const Point& first = costs[creep.first];
  return {creep.from,
          creep.to,
          {.shifts = {first.from},
           .span = {first.from, costs.back().to},
           .fraction = creep.to / creep.from - 1,
           .course = Course::kCreeps,
           .slow_from = std::midpoint(creep.from, creep.to),
           .fact = {.origin = first.origin}}};
}

}  // namespace

// The baseline is the best level so far, since warm-up can be long.
std::optional<Shift> FindSlowdown(const Curve& costs, const Levels& found) {
  if (found.creep) return ShiftOfCreep(costs, *found.creep);
  const std::vector<Level>& levels = found.levels;
  const std::size_t start = IsColdStart(costs, levels) ? 1 : 0;
  std::optional<Shift> change;
  Level best = levels[start];
  std::size_t last_slow = 0;
  for (std::size_t i = start + 1; i < levels.size(); ++i) {
    const Level& level = levels[i];
    if (level.value < best.value && !IsDip(found, i)) best = level;
    if (!found.IsAbove(level, best)) continue;
    const Point& first = costs[level.first];
    if (!change) {
      change = Shift{.baseline = best.value,
                     .slowdown = {.span = {.from = first.from}, .fact = {.origin = first.origin}}};
    } else if (last_slow + 1 < i) {
      change->slowdown.course = Course::kComesAndGoes;
    }
    last_slow = i;
    if (level.value > levels[i - 1].value) {
      change->slowdown.shifts.push_back(first.from);
      change->slowdown.sizes.push_back(level.value / change->baseline - 1);
    }
    change->slowdown.span.to = costs[level.last - 1].to;
    change->worst = std::max(change->worst, level.value);
    change->slowdown.fraction = change->worst / change->baseline - 1;
    change->slowdown.slow_from = std::midpoint(change->baseline, change->worst);
  }
  // Faults seldom come in fours.
  constexpr std::size_t kStairsOfACreep = 4;
  if (change && change->slowdown.course == Course::kSteady &&
      change->slowdown.shifts.size() >= kStairsOfACreep)
    change->slowdown.course = Course::kCreeps;
  return change;
}

}  // namespace walkdown::inline diagnose
