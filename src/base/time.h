#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <algorithm>
#include <functional>
#include "base/result.h"

namespace walkdown::inline base {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;
using namespace std::chrono_literals;
using Clock = std::function<Time()>;

// Includes both ends. The default covers all time, with room left to widen it without overflow.
struct Interval {
  Time from = Time(Duration::min() / 4);
  Time to = Time(Duration::max() / 4);

  bool Contains(Time time) const { return from <= time && time <= to; }
  bool Overlaps(const Interval& other) const { return from <= other.to && other.from <= to; }
  Interval Widened(Duration margin) const { return {.from = from - margin, .to = to + margin}; }
  Duration Length() const { return to - from; }
  bool operator==(const Interval&) const = default;
};

// The shortest interval that holds both.
inline Interval Including(const std::optional<Interval>& known, Time time) {
  return known ? Interval{std::min(known->from, time), std::max(known->to, time)} : Interval{time, time};
}

inline double Seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
// Clamps to a few thousand years, so that arithmetic on a corrupt input cannot overflow.
Duration FromSeconds(double seconds);
inline Time FromUnixSeconds(double seconds) { return Time(FromSeconds(seconds)); }

struct CivilTime {
  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  double second = 0;
};

// Reads the fields as UTC. Empty for a date that does not exist.
std::optional<Time> ToTime(const CivilTime& civil);
CivilTime ToCivil(Time time);

// 2026-03-02T14:03:10Z
std::string Rfc3339(Time time);
// `pattern` is strftime's, in UTC; %E6S gives seconds with six decimals.
std::string FormatTime(const std::string& pattern, Time time);
// "850 ms", "6.4 s", "12 min"
std::string FormatDuration(Duration duration);

// "500ms", "90s", "2h", "1h30m", "7d", "1w".
std::optional<Duration> ParseDuration(std::string_view text);

// The zone in which times without one were written.
class TimeZone {
 public:
  TimeZone() = default;
  explicit TimeZone(Duration utc_offset) : utc_offset_(utc_offset) {}
  // "UTC", "+05:30" or "Europe/Berlin".
  static Result<TimeZone> Named(std::string_view name);

  // `local` holds the wall-clock reading as if it were UTC.
  Time ToUtc(Time local) const;

 private:
  std::string name_;  // Empty for a fixed offset.
  Duration utc_offset_{};
};

}  // namespace walkdown::inline base
