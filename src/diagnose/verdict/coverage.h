#pragma once

#include <string>
#include <vector>

#include "diagnose/arbitrate/arbitrate.h"

namespace walkdown::inline diagnose {

// The job's hosts; with no job, or none of its hosts known, all.
std::vector<PartIndex> HostsInScope(const Evidence& evidence);
bool HasGpuTelemetry(const Evidence& evidence, PartIndex host);
// The names of the hosts in scope that have none.
std::vector<std::string> BlindHosts(const Evidence& evidence);

// Lists each cause without a finding as ruled out or as not checked. A cause that could be checked on only
// some of the hosts is not ruled out.
void AccountForCauses(const RuleInput& input, const Judgements& judgements,
                      const std::vector<Ruling>& rulings, Verdict& verdict);

}  // namespace walkdown::inline diagnose
