// Stage 1: did the work die, hang or slow down, since when, and by how much.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/fact.h"
#include "diagnose/symptom/fatal_errors.h"
#include "model/evidence/evidence.h"
#include "model/evidence/series.h"

namespace walkdown::inline diagnose {

enum class Course : std::uint8_t { kSteady, kCreeps, kComesAndGoes };

struct Slowdown {
  std::vector<Time> shifts;  // Each time it got worse. Empty when the steps carry no times.
  Interval span;
  double fraction = 0;    // How much longer the work takes at its worst.
  bool sustained = true;  // False when it is a run of single long steps.
  Course course = Course::kSteady;
  std::vector<double> sizes;  // The fraction after each shift, where that is known.
  double slow_from = 0;       // The value of Symptom::costs that lies half-way to the worst.
  Fact fact;

  // Of the time.
  double LostShare() const { return fraction / (1 + fraction); }
};

struct Stop {
  bool hung = false;
  std::optional<Time> onset;
  Fact fact;
  bool only_idle = false;  // Nothing but the GPUs' power says that it stopped.
};

// The loss or the gradients are no numbers any more.
struct Divergence {
  std::optional<Time> onset;
  Fact fact;
};

struct Symptom {
  std::optional<Slowdown> slowdown;
  std::optional<Stop> stop;
  FatalErrors fatal;
  std::optional<Divergence> divergence;
  std::optional<Slowdown> behind_baseline;  // Against a good run, and so with no onset.
  std::vector<Interval> stalls;             // Single slow steps that no checkpoint accounts for.

  bool pace_measured = false;         // Whether a slowdown would have shown.
  bool pace_from_steps = false;       // Whether even a short or slight one would have.
  std::optional<Duration> step_time;  // Before any slowdown.
  std::optional<double>
      smallest_detectable;  // The least slowdown, over half of the run, that would have shown.
  Curve costs;              // How long the work took, over time. Empty when that has no dates.
  Duration resolution{};    // How far apart the measurements of progress are.
  Interval running;         // From the end of warm-up to the stop.
  std::optional<Time> last_progress;

  // Whether a slowdown that creeps, or comes and goes, was too slight at that time to show who is late.
  bool IsLull(Time time) const;
};

Symptom FindSymptom(const Evidence& evidence);

// The GPUs that do the work: the job's, or with no job known, all.
std::vector<PartIndex> WorkingGpus(const Evidence& evidence);

}  // namespace walkdown::inline diagnose
