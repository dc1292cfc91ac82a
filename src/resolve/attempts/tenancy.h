#pragma once

#include <map>
#include <span>

#include "model/evidence/evidence.h"
#include "resolve/source.h"
#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

// Records which job held which GPU or host and when, for every job that a scheduler or a label names.
void PlaceTenancies(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                    Evidence& evidence);

bool IsOfJob(const Tenancy& tenancy, const std::string& id);

// Gives the chosen job its hosts and lifetime from the metrics' labels. Returns its GPU indices on each host.
std::map<PartIndex, std::vector<int>> ApplyLabels(std::span<const Source> sources, const std::string& id,
                                                  Evidence& evidence);

}  // namespace walkdown::inline resolve
