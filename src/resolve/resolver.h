#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/evidence/evidence.h"
#include "model/observations/observations.h"

namespace walkdown::inline resolve {

struct ResolveOptions {
  std::string job;               // Which job, when the sources hold several.
  std::optional<int> attempt;    // From 1. By default the last.
  std::string host;              // The host of files that do not name theirs.
  std::optional<TimeZone> zone;  // The zone of times that do not name theirs.
  std::string focus;             // A host, GPU or port to ask about, and with it the job that ran there.
  Interval asked;                // When that job ran.
  Time today;                    // Supplies the year when no source has one.
};

// Joins what the sources said, whatever their order. Their samples move into the evidence, so that they are
// never held twice. Fails only when no source names `options.job`, `options.attempt` or `options.focus`.
Result<Evidence> ResolveSources(std::vector<Observations> observations, ResolveOptions options);

}  // namespace walkdown::inline resolve
