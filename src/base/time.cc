#include "base/time.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace walkdown::inline base {

Duration FromSeconds(double seconds) {
  constexpr double kLimitSeconds = 2e11;
  if (std::isnan(seconds)) return {};
  return Duration(std::llround(std::clamp(seconds, -kLimitSeconds, kLimitSeconds) * 1e6));
}

std::optional<Time> ToTime(const CivilTime& civil) {
  const absl::CivilMinute minute(civil.year, civil.month, civil.day, civil.hour, civil.minute);
  // Abseil carries a field that is out of range into the next one.
  const bool exists = minute.month() == civil.month && minute.day() == civil.day &&
                      minute.hour() == civil.hour && minute.minute() == civil.minute;
  const bool in_range = civil.year >= 1 && civil.year <= 9999 && civil.second >= 0 && civil.second <= 61;
  if (!exists || !in_range) return std::nullopt;
  return Time((minute - absl::CivilMinute()) * 1min + FromSeconds(civil.second));
}

CivilTime ToCivil(Time time) {
  const auto minutes = std::chrono::floor<std::chrono::minutes>(time);
  const absl::CivilMinute civil = absl::CivilMinute() + minutes.time_since_epoch().count();
  return {.year = static_cast<int>(civil.year()),
          .month = civil.month(),
          .day = civil.day(),
          .hour = civil.hour(),
          .minute = civil.minute(),
          .second = Seconds(time - minutes)};
}

std::string Rfc3339(Time time) {
  const CivilTime civil = ToCivil(time);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", civil.year, civil.month, civil.day, civil.hour,
                     civil.minute, static_cast<int>(civil.second));
}

std::string FormatTime(const std::string& pattern, Time time) {
  return absl::FormatTime(pattern, absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::string FormatDuration(Duration duration) {
  const double seconds = Seconds(duration);
  const double size = std::abs(seconds);
  if (size < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  if (size < 600) return fmt::format("{:.3g} s", seconds);
  if (size < 2 * 3600) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

Result<TimeZone> TimeZone::Named(std::string_view name) {
  if (name.size() == 6 && (name[0] == '+' || name[0] == '-') && name[3] == ':') {
    const std::optional<int> hours = ParseInt(name.substr(1, 2));
    const std::optional<int> minutes = ParseInt(name.substr(4, 2));
    if (hours && minutes && *hours >= 0 && *hours <= 14 && *minutes >= 0 && *minutes < 60) {
      return TimeZone((*hours * 1h + *minutes * 1min) * (name[0] == '-' ? -1 : 1));
    }
  }
  TimeZone zone;
  zone.name_ = name;
  if (absl::TimeZone rules; !name.empty() && absl::LoadTimeZone(zone.name_, &rules)) return zone;
  return Failure(
      ErrorKind::kUsage,
      fmt::format(R"(expected a zone such as UTC, +05:30 or Europe/Berlin, found "{}")", Excerpt(name)));
}

Time TimeZone::ToUtc(Time local) const {
  absl::TimeZone rules;
  if (name_.empty() || !absl::LoadTimeZone(name_, &rules)) return local - utc_offset_;
  const absl::Time as_utc = absl::FromUnixMicros(local.time_since_epoch().count());
  const absl::CivilSecond civil = absl::ToCivilSecond(as_utc, absl::UTCTimeZone());
  const absl::Duration shift = absl::FromCivil(civil, rules) - absl::FromCivil(civil, absl::UTCTimeZone());
  return local + Duration(absl::ToInt64Microseconds(shift));
}

std::optional<Duration> ParseDuration(std::string_view text) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr std::array kSeconds{1.0, 60.0, 3600.0, 86400.0, 604800.0};
  if (text.empty()) return std::nullopt;
  double seconds = 0;
  while (!text.empty()) {
    const std::size_t digits = text.find_first_not_of("0123456789.");
    if (digits == std::string_view::npos || !kUnits.contains(text[digits])) return std::nullopt;
    const std::optional<double> count = ParseDouble(text.substr(0, digits));
    if (!count) return std::nullopt;
    const bool milliseconds = text.substr(digits).starts_with("ms");
    seconds += *count * (milliseconds ? 1e-3 : kSeconds.at(kUnits.find(text[digits])));
    text.remove_prefix(digits + (milliseconds ? 2 : 1));
  }
  return FromSeconds(seconds);
}

}  // namespace walkdown::inline base
