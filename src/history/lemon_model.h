// Weighs "this host adds to the hazard of its attempts" against "it is like the others". The odds are a Bayes
// factor over a grid of harms, so a good host reaches odds of N with a chance of at most 1 / N.
#pragma once

#include <span>

#include "history/trials.h"

namespace walkdown::inline history {

// A lemon loses this much more than is expected. In a long record, hosts that are only a little unlike the
// others could be told from them too.
inline constexpr double kLeastExcess = 0.25;

// A trial as one host saw it.
struct HostTrial {
  Trial* trial = nullptr;
  float share = 1;    // Of the host's GPUs.
  bool lost = false;  // Of the attempts that one crash ended together, only the first is.
};

// One way in which a host may add to the hazard of the attempts on it.
struct Harm {
  enum class Shape : std::uint8_t { kSteady, kFading, kAtStart };

  Shape shape = Shape::kSteady;
  double size = 0;
  double as_host_fault = 0;  // The share of its losses that show as a host's fault.
  std::size_t first_slice = 0;
  std::size_t last_slice = kSlices - 1;

  bool Spans(const Trial& trial) const { return trial.slice >= first_slice && trial.slice <= last_slice; }
  // What it adds to the trial's hazard.
  double HazardIn(const HostTrial& one) const;
};

struct HostTest {
  double log_odds = 0;  // How much more likely the record is of a lemon than of a good host.
  Harm harm;            // The likeliest.
  bool recovered = false;
};

// Its odds are zero when a glance shows that they cannot be high.
HostTest TestHost(std::span<const HostTrial> trials);

}  // namespace walkdown::inline history
