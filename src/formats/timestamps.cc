#include "formats/timestamps.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

int Field(std::string_view digits) { return ParseInt(digits).value_or(-1); }

// `clock` is hh:mm:ss with an optional fraction.
std::optional<Stamp> Assemble(ClockBase base, int year, int month, int day, std::string_view clock) {
  std::string second(clock.substr(6));
  std::ranges::replace(second, ',', '.');
  const std::optional<Time> time = ToTime({.year = year,
                                           .month = month,
                                           .day = day,
                                           .hour = Field(clock.substr(0, 2)),
                                           .minute = Field(clock.substr(3, 2)),
                                           .second = ParseDouble(second).value_or(-1)});
  if (!time) return std::nullopt;
  return Stamp{.base = base, .reading = *time};
}

// By the start of the C library's abbreviation, in the languages that people paste.
std::optional<int> MonthNamed(std::string_view word) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"jan ene gen янв Янв sty led oca tammi 一月", "feb fév fev фев Фев lut úno şub helmi 二月",
       "mar mär mrz mrt maa мар Мар bře 三月", "apr avr abr апр Апр kwi dub nis huhti 四月",
       "may mai mag mei maj мая май Май kvě touko 五月", "jun juin giu июн Июн cze čen haz kesä 六月",
       "jul juil lug июл Июл lip čec tem heinä 七月", "aug aoû ago авг Авг sie srp ağu elo 八月",
       "sep set сен Сен wrz zář eyl syys 九月", "oct okt ott out окт Окт paź říj eki loka 十月",
       "nov ноя Ноя lis kas marras 十一月", "dec dez déc dic des дек Дек gru pro ara joulu 十二月"});
  if (word.ends_with("月") || word.ends_with("월")) {
    if (const std::optional<int> number = ParseInt(word.substr(0, word.size() - 3))) return number;
  }
  const std::string lower = Lower(word);
  std::optional<int> found;
  std::size_t longest = 0;
  for (std::size_t i = 0; i < kStarts.size(); ++i) {
    for (const std::string_view start : Words(kStarts.at(i))) {
      if (start.size() <= longest || !lower.starts_with(start)) continue;
      found = static_cast<int>(i) + 1;
      longest = start.size();
    }
  }
  return found;
}

}  // namespace

std::optional<Stamp> TakeLocalisedTime(std::string_view& text) {
  static const Pattern kLocalised(
      R"(^(?:([^\s\d]{1,12}) +)?(\d{0,2}[^\s\d:]{3,12}) *(\d\d?) (\d\d:\d\d)(:\d\d(?:\.\d+)?)?(?: (\d{4})\b)?)");
  const auto match = kLocalised.Find(text);
  if (!match) return std::nullopt;
  const Pattern::Groups& group = *match;
  const bool has_year = !group[1].empty() && !group[6].empty();
  const std::string clock = fmt::format("{}{}", group[4], group[5].empty() ? ":00" : group[5]);
  text = Rest(text, has_year || group[6].empty() ? group[0] : group[0].substr(0, group[0].size() - 5));
  const std::optional<int> month = MonthNamed(group[2]);
  if (!month) return Stamp{};
  return Assemble(has_year ? ClockBase::kHostLocal : ClockBase::kHostNoYear,
                  has_year ? Field(group[6]) : kPlaceholderYear, *month, Field(group[3]), clock)
      .value_or(Stamp{});
}

std::optional<Stamp> TakeIsoTime(std::string_view& text) {
  // The cells of a long table, which have neither a fraction nor a zone.
  if (text.size() == 19 && text[4] == '-' && text[7] == '-' && text[10] == 'T' && text[13] == ':' &&
      text[16] == ':' && std::ranges::count_if(text, IsDigit) == 14) {
    const std::optional<Stamp> whole =
        Assemble(ClockBase::kHostLocal, Field(text.substr(0, 4)), Field(text.substr(5, 2)),
                 Field(text.substr(8, 2)), text.substr(11));
    if (whole) text.remove_prefix(text.size());
    return whole;
  }
  // This only finds the end of the time. A slash and a comma are spelled as RFC 3339 has them.
  static const Pattern kIso(R"(^\d{4}[-/]\d\d[-/]\d\d[T _]\d\d:\d\d:\d\d(?:[.,]\d+)?(Z|[-+]\d\d:?\d\d)?)");
  const auto match = !text.empty() && IsDigit(text.front()) ? kIso.Find(text) : std::nullopt;
  if (!match) return std::nullopt;
  const bool zoned = !(*match)[1].empty();
  std::string spelled((*match)[0]);
  spelled[4] = spelled[7] = '-';
  spelled[10] = 'T';
  std::ranges::replace(spelled, ',', '.');
  absl::Time time;
  if (spelled.starts_with("0000") ||
      !absl::ParseTime(zoned ? "%Y-%m-%dT%H:%M:%E*S%Ez" : "%Y-%m-%dT%H:%M:%E*S", spelled, &time, nullptr))
    return std::nullopt;
  text.remove_prefix(spelled.size());
  return Stamp{zoned ? ClockBase::kHostUtc : ClockBase::kHostLocal, Time(Duration(absl::ToUnixMicros(time)))};
}

std::optional<Stamp> TakeCalendarTime(std::string_view& text) {
  static const Pattern kCalendar(
      R"(^([A-Z][a-z]{2} )?([A-Z][a-z]{2}) +(\d\d?) (\d\d:\d\d:\d\d(?:\.\d+)?)((?: ([A-Z]{3,5}))? (\d{4})\b)?)");
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const auto match = text.size() > 3 && text[3] == ' ' ? kCalendar.Find(text) : std::nullopt;
  if (!match || !kMonths.contains((*match)[2])) return std::nullopt;
  const Pattern::Groups& group = *match;
  const int month = static_cast<int>(kMonths.find(group[2]) / 3) + 1;
  // Without a weekday this is syslog, where digits after the clock are a host's name.
  const bool has_year = !group[1].empty() && !group[7].empty();
  const ClockBase dated = group[6] == "UTC" ? ClockBase::kHostUtc : ClockBase::kHostLocal;
  const std::optional<Stamp> stamp =
      has_year ? Assemble(dated, Field(group[7]), month, Field(group[3]), group[4])
               : Assemble(ClockBase::kHostNoYear, kPlaceholderYear, month, Field(group[3]), group[4]);
  if (stamp) text = Rest(text, has_year ? group[0] : group[4]);
  return stamp;
}

std::optional<Stamp> TakeGlogTime(std::string_view& text) {
  static const Pattern kGlog(R"(^(\d\d?)(\d\d) (\d\d:\d\d:\d\d(?:\.\d+)?))");
  const auto match = kGlog.Find(text);
  if (!match) return std::nullopt;
  const std::optional<Stamp> stamp =
      Assemble(ClockBase::kHostNoYear, kPlaceholderYear, Field((*match)[1]), Field((*match)[2]), (*match)[3]);
  if (stamp) text.remove_prefix((*match)[0].size());
  return stamp;
}

std::optional<Stamp> ParseDateOutput(std::string_view line) {
  line = Trim(line);
  if (line.size() < 19 || line.size() > 40 || !line.contains(':')) return std::nullopt;
  // In an American locale, by the age of the C library.
  static const Pattern kTwelveHours(
      R"(^(\w{3}) (?:(\w{3} +\d+)|(\d+) (\w{3}) (\d{4})) (\d\d)(:\d\d:\d\d) ([AP]M .*))");
  std::string plain;
  if (const auto match = kTwelveHours.Find(line)) {
    const Pattern::Groups& group = *match;
    const int hour = Field(group[6]) % 12 + (group[8].starts_with('P') ? 12 : 0);
    const std::string day =
        group[2].empty() ? fmt::format("{} {}", group[4], group[3]) : std::string(group[2]);
    plain = fmt::format("{} {} {:02}{} {} {}", group[1], day, hour, group[7], group[8].substr(3), group[5]);
    line = Trim(plain);
  }
  const std::optional<Stamp> stamp = IsDigit(line.front()) ? TakeIsoTime(line) : TakeCalendarTime(line);
  return stamp && line.empty() && stamp->base != ClockBase::kHostNoYear ? stamp : std::nullopt;
}

}  // namespace walkdown::inline formats
