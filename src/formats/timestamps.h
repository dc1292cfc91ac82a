#pragma once

#include <optional>
#include <string_view>

#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Each reads a time at the front of `text`, and on success removes it.

// 2026-03-02T14:03:10,123456+01:00. The fraction and the zone are optional, and `/`, ` ` and `.` also occur.
std::optional<Stamp> TakeIsoTime(std::string_view& text);
// `Thu Jul 18 16:03:54 2024`, `Thu Jul 18 16:03:54 UTC 2024`, or syslog's `Jul 18 16:03:54`.
std::optional<Stamp> TakeCalendarTime(std::string_view& text);
// The same in any language, `lun. mars  2 14:03:10 2026`, and the `Mar12 14:03` of `dmesg -H`. A month that
// is not known gives a stamp with no clock.
std::optional<Stamp> TakeLocalisedTime(std::string_view& text);
// glog's `401 19:00:38.234`: an unpadded month, a day, and no year.
std::optional<Stamp> TakeGlogTime(std::string_view& text);

// A line that is the output of `date`, plain or with -Iseconds or -Ins, and nothing else.
std::optional<Stamp> ParseDateOutput(std::string_view line);

}  // namespace walkdown::inline formats
