#pragma once

#include <vector>

#include "history/attempt_rows.h"

namespace walkdown::inline history {

struct LemonHost {
  struct Loss {
    const AttemptRow* row = nullptr;
    double share = 0;  // The chance that this host is why.
  };

  HostNumber host = 0;
  std::vector<HostNumber> rivals;  // Hosts that ran the same failed attempts, any of which may be the one.
  double log_odds = 0;
  bool recovered = false;
  // These are of the spell in which it was bad.
  std::size_t attempts = 0;
  double expected = 0;
  std::vector<Loss> losses;  // The oldest first.
};

// The chance of naming any host of a fleet that has no lemon is at most this, if the model holds.
inline constexpr double kChanceOfFalseLemon = 0.02;

// The hosts that lose more attempts than their exposure, their users and chance explain. The surest first.
std::vector<LemonHost> FindLemons(const JobHistory& history);

}  // namespace walkdown::inline history
