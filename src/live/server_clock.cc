#include "live/server_clock.h"

#include <fmt/format.h>

#include <algorithm>

#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

// More than a restart takes or NTP corrects at once, and too little to age anything much too soon.
constexpr Duration kSmallestJump = 10min;
// An NTP client corrects a wrong step within a poll or two.
constexpr Duration kPatienceOfThePresent = 1min;
// Time for a person to read the log and set the clock.
constexpr Duration kPatienceOfAgeing = 24h;

bool IsJump(Duration change) { return std::chrono::abs(change) > kSmallestJump; }

auto FollowerFields(auto& follower) {
  return [&](const auto& field) {
    field("time", follower.time);
    field("jump", follower.jump);
    field("lasted", follower.lasted);
  };
}

}  // namespace

Time MonotonicTime() {
  return Time(std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch()));
}

bool ServerClock::Follower::Advance(Time wall, Duration elapsed, Duration patience) {
  time += elapsed;
  const Duration off = wall - time;
  if (!IsJump(off)) {
    *this = {wall};
  } else if (jump == 0s || (jump > 0s) != (off > 0s)) {
    *this = {time, off};
  } else {
    lasted += elapsed;
    if (std::chrono::abs(off) < std::chrono::abs(jump)) jump = off;
  }
  if (lasted < patience) return false;
  *this = {time + jump};
  return true;
}

Result<void> ServerClock::Start(Clock wall, Clock steady, Log log, StateStore& state,
                                std::optional<Time> newest_stored) {
  wall_ = std::move(wall);
  steady_ = std::move(steady);
  log_ = std::move(log);
  present_.time = last_wall_ = wall_();
  last_steady_ = steady_ ? steady_() : last_wall_;
  ageing_.time = std::min(newest_stored.value_or(last_wall_), last_wall_);
  TRY_ASSIGN(const std::optional<Document> saved, state.Get("clock", ""));
  if (saved) TRY(FromDocument(saved->body, FollowerFields(ageing_)));
  if (IsJump(last_wall_ - ageing_.time))
    log_(
        fmt::format("the clock reads {}, and the store was last used at {}: retention uses the earlier time "
                    "until the clock has run for a day without a jump",
                    Rfc3339(last_wall_), Rfc3339(ageing_.time)));
  return {};
}

Result<void> ServerClock::Save(StateStore& state) {
  std::unique_lock lock(mutex_);
  Read();
  const std::string body = ToDocument(FollowerFields(ageing_));
  lock.unlock();
  return state.Put({.kind = "clock", .body = body});
}

Interval ServerClock::Read() {
  const Time wall = wall_();
  const Time steady = steady_ ? steady_() : wall;
  const Duration elapsed = steady - std::exchange(last_steady_, steady);
  if (const Time expected = std::exchange(last_wall_, wall) + elapsed; IsJump(wall - expected))
    log_(fmt::format(
        "the clock jumped from {} to {}: no data is deleted by the new time until it has lasted a day",
        Rfc3339(expected), Rfc3339(wall)));
  if (ageing_.Advance(wall, elapsed, kPatienceOfAgeing))
    log_("the clock has run for a day without a jump, so retention now uses it");
  present_.Advance(wall, elapsed, kPatienceOfThePresent);
  // The server started on a wrong clock, which is right again.
  if (ageing_.time == wall) present_ = {wall};
  return {std::min({wall, present_.time, ageing_.time}), std::max({wall, present_.time, ageing_.time})};
}

Time ServerClock::Now() {
  const std::scoped_lock lock(mutex_);
  Read();
  return present_.time;
}

Time ServerClock::Ageing() { return Possible().from; }

Interval ServerClock::Possible() {
  const std::scoped_lock lock(mutex_);
  return Read();
}

}  // namespace walkdown::inline live
