#pragma once

#include "history/lost_hours.h"

namespace walkdown::inline history {

// A part that fails more than its exposure, its users and chance explain.
struct Offender {
  std::string part;
  std::vector<std::string> hosts;  // To exclude, as the scheduler spells them. Several when it is undecided.
  std::size_t attempts = 0;        // Since it turned bad. 0 for a part of no host.
  double expected = 0;             // Of those to fail.
  std::vector<const AttemptRow*> failures;  // The oldest first.
  std::size_t users = 0;
  double log10_odds = 0;
  std::optional<Time> since;
  std::optional<Time> last;
  bool recovered = false;
  double lost_gpu_hours = 0;
};

// A part that failed, was out of use, came back and failed again.
struct RepeatedFault {
  std::string part;
  const AttemptRow* first = nullptr;
  Time returned;
  const AttemptRow* again = nullptr;
};

struct RankedHost {
  HostNumber host = 0;
  double score = 0;  // Its faults, each worth less with age.
};

struct Suspicions {
  std::vector<Offender> offenders;
  std::vector<Offender> undecided;  // One of each one's hosts is a lemon.
  std::vector<RepeatedFault> repeats;
  std::vector<RankedHost> ranking;  // The likeliest to fail next first. Only those with a fault.

  // For --exclude. Empty when there is none to exclude.
  std::string HostList() const;
};

// A fault this soon after a part's return is a repeat. Meta counts a node's faults over the same time.
inline constexpr Duration kRepeatWithin = std::chrono::days(28);

Suspicions FindOffenders(const JobHistory& history, const CheckpointHabit& habit);

}  // namespace walkdown::inline history
