// From results to a verdict, beside a spec and other hosts' results.
#pragma once

#include <string>
#include <vector>

#include "check/results.h"
#include "model/evidence/evidence.h"

namespace walkdown::inline check {

inline constexpr std::string_view kUsualSpec = "etc/walkdown/spec.json";

// An empty path means the usual one, if it exists. A mistake in the file is an error.
Result<std::vector<Observations>> ReadSpec(const std::string& path, const std::string& root);

// Of `others`, only what a host has and how fast it is counts, and nothing of the checked hosts' own past.
Result<Evidence> ResolveResults(const ResultFiles& files, std::vector<Observations> others, Time now);

// What the host has, as a spec for others.
std::string SpecOf(const Evidence& evidence, PartIndex host);

}  // namespace walkdown::inline check
