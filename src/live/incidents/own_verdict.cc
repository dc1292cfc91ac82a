#include "live/incidents/own_verdict.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"

namespace walkdown::inline live {

Verdict VerdictOnPart(const Verdict& whole, const Sighting& sighting) {
  Finding finding = sighting.finding;
  finding.role = Role::kRootCause;
  Verdict verdict{.outcome = Outcome::kFault,
                  .window = whole.window,
                  .summary = finding.headline + ".",
                  .blind = whole.blind,
                  .not_checked = whole.not_checked,
                  .notes = whole.notes,
                  .rules = whole.rules};
  if (finding.timed) verdict.symptoms = whole.symptoms;
  if (!whole.job && std::ranges::count(whole.drain, sighting.host) > 0) {
    verdict.drain = {sighting.host};
  } else if (finding.jobs_word) {
    finding.action = "Only a job's output reports it, so confirm it on the host first. " + finding.action;
  } else if (sighting.finding.role == Role::kWarning) {
    finding.action = "It hurts no work now, so this can wait until the part is free. " + finding.action;
  }
  verdict.findings = {std::move(finding)};
  return verdict;
}

std::set<std::string> FindingsIn(const Verdict& verdict) {
  std::set<std::string> findings;
  for (const Finding& finding : verdict.findings)
    findings.insert(fmt::format("{} {} {}", ToString(finding.role), finding.cause.name(), finding.part));
  return findings;
}

std::string WhatDiffers(const Incident& before, const Incident& after, const Verdict& verdict) {
  std::vector<std::string> changes;

  if (before.victims != after.victims) changes.emplace_back("its victims");
  if (before.drain != after.drain) changes.emplace_back("what to drain");
  if (before.verdicts.empty() || before.verdicts.back().findings != FindingsIn(verdict))
    changes.emplace_back("the other findings");
  // Figures move a little with each diagnosis, so they are taken less and less often.
  const Time last = before.verdicts.empty() ? before.opened : before.verdicts.back().why.time;
  if (changes.empty() && after.updated - last < std::clamp<Duration>(last - before.opened, 10s, 2min))
    return {};
  if (before.summary != after.summary) changes.emplace_back("its summary");
  // Once its samples are thinned, an onset only gets coarser.
  if (before.onset != after.onset && (!changes.empty() || after.updated - before.opened < 1min))
    changes.emplace_back("its onset");
  return Join(changes, ", ");
}

}  // namespace walkdown::inline live
