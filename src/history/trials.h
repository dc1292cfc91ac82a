// How often attempts like each one fail, which is what a host is held against.
#pragma once

#include <vector>

#include "history/attempt_rows.h"

namespace walkdown::inline history {

// The period is cut into so many equal slices, at which a host may turn bad or recover.
inline constexpr std::size_t kSlices = 30;

// One attempt, as a test of each of its hosts.
struct Trial {
  enum class Loss : std::uint8_t {
    kNone,
    kUnexplained,  // It failed, and its own code may be why.
    kOfSomeHost,   // One of its hosts failed, and nothing says which.
    kOfBlamed,
  };

  const AttemptRow* row = nullptr;
  std::optional<Interval> life;
  double hours = 0;
  double hazard =
      0;  // Of its kind of loss, per hour and at the age that it ended, were all of its hosts good.
  double expected = 0;             // The losses of any kind to expect of it then.
  double expected_faults = 0;      // Those of them that are of a host.
  const Trial* retries = nullptr;  // The same user's job of the same name, which failed just before.
  HostNumber blamed = 0;
  std::uint8_t slice = 0;
  Loss loss = Loss::kNone;
  bool on_lemon = false;  // It then says nothing of what is usual.

  // Those without a date come first.
  Time End() const { return life ? life->to : Time(); }
  bool CountsAgainst(HostNumber host) const {
    return loss != Loss::kNone && (loss != Loss::kOfBlamed || blamed == host);
  }
};

// In the order of their ends. Sets no hazard. They refer to each other, and must not be copied.
std::vector<Trial> TrialsOf(const JobHistory& history);
// Sets each hazard and expectation from the attempt's age, user, name, size and partition, and whether it is
// a retry.
void FitUsualHazards(std::vector<Trial>& trials);

}  // namespace walkdown::inline history
