#pragma once

#include <mutex>
#include <optional>

#include "base/log.h"
#include "base/time.h"
#include "store/state_store.h"

namespace walkdown::inline live {

// A clock that is never set. Only the difference between two readings means anything.
Time MonotonicTime();

// The wall clock, held against a steady one. It follows a jump only once that has lasted: for a minute as the
// present, and for a day as the time by which data ages. Any thread may call, after Start.
class ServerClock {
 public:
  // Ageing goes on from the time that was saved, or else from `newest_stored`, so the time for which no
  // server ran counts as a jump. Without `steady`, the wall clock is a simulated one, and is followed at
  // once.
  Result<void> Start(Clock wall, Clock steady, Log log, StateStore& state, std::optional<Time> newest_stored);
  Result<void> Save(StateStore& state);

  Time Now();
  // Whatever is dropped, rolled up or forgotten for its age goes by this. It is never later than Now.
  Time Ageing();
  // From the earliest to the latest that the present may be.
  Interval Possible();

 private:
  struct Follower {
    // Returns whether it has just followed a jump.
    bool Advance(Time wall, Duration elapsed, Duration patience);

    Time time;
    Duration jump{};    // The least by which the wall clock has been off, all through
    Duration lasted{};  // this time. Both are zero while the two agree.
  };

  Interval Read();

  Clock wall_;
  Clock steady_;
  Log log_;
  std::mutex mutex_;
  Time last_wall_;
  Time last_steady_;
  Follower present_;
  Follower ageing_;
};

}  // namespace walkdown::inline live
