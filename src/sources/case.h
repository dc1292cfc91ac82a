#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/evidence/evidence.h"
#include "model/observations/observations.h"

namespace walkdown::inline sources {

// What is read from a server when the question gives no times. Around a job there is a margin, since a part
// is compared with its own past, and a hang is reported ten minutes after it began.
inline constexpr Duration kUsualWindow = 1h;
inline constexpr Duration kJobMargin = 15min;
inline constexpr Duration kLongestUnaskedWindow = 6h;

// Everything besides the sources that decides a verdict.
struct Question {
  std::string job;
  std::optional<int> attempt;
  std::string host;
  std::string focus;
  std::string timezone;
  Interval asked;
  Time today;
  std::vector<std::string> notes;
};

// Sources, and what is asked of them.
struct Case {
  std::vector<Observations> sources;
  Question question;
};

Result<Evidence> ResolveCase(Case read);

}  // namespace walkdown::inline sources
