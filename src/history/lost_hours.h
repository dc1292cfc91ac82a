#pragma once

#include "history/attempt_rows.h"

namespace walkdown::inline history {

// What is assumed of jobs whose logs do not say.
struct CheckpointHabit {
  Duration interval = 1h;
  Duration write_time = 5min;
};

// Each is in GPU-hours.
struct GpuHours {
  double allocated = 0;
  // Measured in logs and metrics.
  double hang = 0;
  double slowdown = 0;
  double start_up = 0;
  double since_checkpoint = 0;
  double estimated = 0;  // The work since the last checkpoint, where no log shows one.

  double Measured() const { return hang + slowdown + start_up + since_checkpoint; }
  double Lost() const { return Measured() + estimated; }
  void Add(const GpuHours& more, double share = 1);
};

// Of the part of the attempt that is after `from`. All zero when its GPUs are not known.
GpuHours GpuHoursOf(const AttemptRow& row, const CheckpointHabit& habit, Time from);

}  // namespace walkdown::inline history
