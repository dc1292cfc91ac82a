#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "model/evidence.h"
#include "model/observations.h"

namespace walkdown {

// Everything besides the sources that decides a verdict.
struct Question {
  std::string job;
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

}  // namespace walkdown
