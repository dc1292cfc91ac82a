#include "sources/moment.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/pattern.h"
#include "formats/timestamps.h"

namespace walkdown::inline sources {

Result<Time> ParseMoment(const std::string& flag, std::string_view text, Time now,
                         const std::string& timezone) {
  static const Pattern kDate(
      R"(^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?(Z|[-+]\d\d:?\d\d)?$)");
  // Grafana's links count milliseconds. As seconds, such a number would be thousands of years away.
  constexpr double kFirstMillisecond = 1e11;
  if (text == "now") return now;
  if (const std::optional<Duration> ago =
          text.starts_with('-') || text.starts_with("now-") ? ParseDuration(After(text, "-")) : std::nullopt)
    return now - *ago;
  if (const std::optional<double> count = ParseDouble(text); count > 1e8)
    return FromUnixSeconds(*count / (*count > kFirstMillisecond ? 1e3 : 1));
  if (const auto date = kDate.Find(text)) {
    const Pattern::Groups& group = *date;
    const std::string whole = fmt::format("{}T{}{}{}", group[1], group[2].empty() ? "00:00" : group[2],
                                          group[3].empty() ? ":00" : group[3], group[4]);
    std::string_view rest = whole;
    if (const std::optional<Stamp> stamp = TakeIsoTime(rest)) {
      if (stamp->base == ClockBase::kHostUtc || timezone.empty()) return stamp->reading;
      const Result<TimeZone> zone = TimeZone::Named(timezone);
      if (!zone) return Failure(ErrorKind::kUsage, zone.error().message, "--timezone");
      return zone->ToUtc(stamp->reading);
    }
  }
  return Failure(
      ErrorKind::kUsage,
      fmt::format(R"(expected a time such as -2h, now or 2026-03-02T14:00:00Z, found "{}")", Excerpt(text)),
      flag);
}

Result<Duration> ParseLength(const std::string& flag, std::string_view text) {
  if (const std::optional<Duration> length = ParseDuration(text); length >= 1ms) return *length;
  return Failure(ErrorKind::kUsage,
                 fmt::format(R"(expected a duration such as 30s or 2m, found "{}")", Excerpt(text)), flag);
}

}  // namespace walkdown::inline sources
