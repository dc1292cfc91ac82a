// Stage 2: who the others wait for.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "diagnose/symptom/symptom.h"

namespace walkdown::inline diagnose {

// A rank may be last by chance in fewer.
inline constexpr std::size_t kFewestOperations = 6;

enum class RankActivity : std::uint8_t { kKernels, kHost, kLoading };
// "data loading"
std::string_view ToString(RankActivity activity);

struct Late {
  PartIndex part{};
  std::optional<Time> onset;  // Empty when it was so from the start.
  double share = 0;           // Of the step that the wait takes, where that is known.
  std::vector<Fact> facts;
  std::optional<RankActivity> busy_with;  // Only a profiler's trace tells.
};

// How the GPUs spend the time that a slowdown added. All is empty when nothing shows it.
struct Waiting {
  std::optional<Fact> longer;
  std::optional<Late> no_longer;       // Every GPU works as much as before. The part is the job.
  std::map<PartIndex, double> idling;  // By host: the share of its GPUs' utilisation that was lost.
};

// What profilers' traces showed.
struct Traced {
  std::size_t ranks = 0;
  std::size_t steps = 0;
  double smallest_detectable = 0;  // Of a step, for a rank that is always late.
};

struct Lateness {
  bool measured = false;
  std::vector<Late> hosts;  // Always late as a whole.
  std::vector<Late> ranks;  // Always late.
  std::optional<Late>
      rotating;                // A different rank each time, for no reason in its work. The part is the job.
  std::optional<Late> uneven;  // The lateness follows a stage or the data.

  // Members of communicators in which even the last to arrive takes long: the transfer itself is slow.
  std::vector<Late> slow_between_hosts;
  std::vector<Late> slow_inside_host;
  Waiting waiting;
  std::optional<Traced> traced;

  bool Any() const { return !hosts.empty() || !ranks.empty() || rotating || uneven; }
};

Lateness Localise(const Evidence& evidence, const Symptom& symptom);

// The views that Localise combines, best first.
void LocaliseByTraces(const Evidence& evidence, Lateness& lateness);
void LocaliseByWork(const Evidence& evidence, Lateness& lateness);
void LocaliseByCollectives(const Evidence& evidence, const Symptom& symptom, Lateness& lateness);
void LocaliseByDuty(const Evidence& evidence, const Symptom& symptom, Lateness& lateness);

Waiting MeasureWaiting(const Evidence& evidence, const Symptom& symptom, const Lateness& lateness);

}  // namespace walkdown::inline diagnose
