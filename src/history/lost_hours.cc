#include "history/lost_hours.h"

#include <algorithm>

namespace walkdown::inline history {

void GpuHours::Add(const GpuHours& more, double share) {
  for (const auto field : {&GpuHours::allocated, &GpuHours::hang, &GpuHours::slowdown, &GpuHours::start_up,
                           &GpuHours::since_checkpoint, &GpuHours::estimated})
    this->*field += share * more.*field;
}

GpuHours GpuHoursOf(const AttemptRow& row, const CheckpointHabit& habit, Time from) {
  const Duration counted =
      row.start && *row.start < from ? std::max<Duration>(*row.start + row.elapsed - from, 0s) : row.elapsed;
  const auto hours = [&](Duration length) { return Seconds(length) / 3600 * row.gpus.value_or(0); };
  // No moment is lost twice.
  Duration left = counted;
  const auto take = [&](Duration length) {
    const Duration taken = std::clamp<Duration>(length, 0s, left);
    left -= taken;
    return hours(taken);
  };
  const LostTime& lost = row.result->lost;
  GpuHours own{.allocated = row.within_next ? 0 : hours(counted),
               .hang = take(lost.hang),
               .slowdown = take(lost.slowdown),
               .start_up = take(lost.start_up - (row.elapsed - counted))};
  // Whoever cancels a job has chosen what to give up.
  if (!row.EndedEarly() || (row.ending == Ending::kCancelled && !row.Failed())) return own;
  if (lost.since_checkpoint) {
    own.since_checkpoint = take(*lost.since_checkpoint);
  } else {
    const Duration worked = row.elapsed - lost.hang - lost.start_up;
    own.estimated = take(worked < habit.interval ? worked : habit.interval / 2);
  }
  return own;
}

}  // namespace walkdown::inline history
