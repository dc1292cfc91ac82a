#include "diagnose/arbitrate/jobs_word.h"

#include <algorithm>

namespace walkdown::inline diagnose {
namespace {

void Overrule(Ruling& ruling, Role role, Reason why) {
  std::tie(ruling.role, ruling.why) = std::pair(role, why);
}

bool MayShareHost(const Graph& graph, PartIndex one, PartIndex other) {
  const std::optional<PartIndex> first = graph.HostOf(one);
  const std::optional<PartIndex> second = graph.HostOf(other);
  return !first || !second || first == second || graph[*first].unnamed || graph[*second].unnamed;
}

// A process whose GPU or host has failed may print anything. A vague reason gives way to any fault.
bool Overrides(const RuleInput& input, const Ruling& other, const Suspect& logged) {
  const Suspect& fault = other.suspect;
  const CauseSpec& spec = input.catalogue[fault.cause];
  if (!other.StoppedJob() || other.why == Reason::kEndedJob) return false;
  if (fault.cause == logged.cause) return true;
  if (spec.Is(CauseClass::kLastResort)) return false;
  if (logged.sign == Sign::kHearsay && input.catalogue[logged.cause].Is(CauseClass::kKillsProcess))
    return spec.Is(CauseClass::kKillsProcess) && spec.owner != Owner::kJob;
  if (!logged.supports.Has(Support::kConclusive) || logged.sign == Sign::kHearsay) return true;
  return spec.Is(CauseClass::kKillsProcess) && fault.sign != Sign::kInferred;
}

// Whether what would have shown the cause was read on the accused host, or with none accused on all of the
// job's.
bool HostIsClean(const RuleInput& input, const Judgements& judgements, const Suspect& logged) {
  const auto checked = judgements.checked.find(logged.cause);
  if (checked == judgements.checked.end() || !input.evidence.job) return false;
  std::set<PartIndex> clean;
  for (const PartIndex part : checked->second) {
    if (const std::optional<PartIndex> host = input.graph.HostOf(part)) clean.insert(*host);
  }
  const std::optional<PartIndex> host = input.graph.HostOf(logged.part);
  const std::set<PartIndex> hosts = host ? std::set{*host} : input.evidence.job->hosts;
  return !hosts.empty() && std::ranges::includes(clean, hosts);
}

}  // namespace

void WeighJobsWord(const RuleInput& input, const Judgements& judgements, std::vector<Ruling>& rulings) {
  const auto word = std::ranges::find(rulings, Reason::kEndedJob, &Ruling::why);
  if (word == rulings.end()) return;
  const Suspect& logged = word->suspect;
  // The job's error says that a fault of the same kind on its host is what stopped it.
  const auto is_the_same = [&](const Ruling& other) {
    return &other != &*word && other.suspect.cause == logged.cause &&
           (other.IsRootCause() || other.why == Reason::kFitsNoSymptom) && other.suspect.effect.Stops() &&
           MayShareHost(input.graph, other.suspect.part, logged.part);
  };
  auto deeper = std::ranges::find_if(
      rulings, [&](const Ruling& other) { return other.StoppedJob() && is_the_same(other); });
  if (deeper == rulings.end())
    deeper =
        std::ranges::find_if(rulings, [&](const Ruling& other) { return Overrides(input, other, logged); });
  if (deeper == rulings.end() && logged.sign == Sign::kHearsay)
    deeper = std::ranges::find_if(rulings, is_the_same);
  if (deeper != rulings.end()) {
    Suspect& fault = deeper->suspect;
    if (!deeper->StoppedJob()) Overrule(*deeper, Role::kRootCause, Reason::kTiedToStop);
    if (fault.cause == logged.cause &&
        std::ranges::count(fault.facts, logged.facts.front().origin, &Fact::origin) == 0)
      fault.Corroborate(logged.facts.front());
    if (fault.cause == logged.cause) fault.quote = logged.quote;
    Overrule(*word, Role::kDismissed, Reason::kConsequence);
    word->follows_from = fault.cause;
    return;
  }
  if (logged.sign == Sign::kHearsay && HostIsClean(input, judgements, logged)) {
    Overrule(*word, Role::kWarning, Reason::kHostIsClean);
    return;
  }
  // A job that is slow gets cancelled, or reaches its limit, and what slowed it is still to blame.
  const bool from_outside = input.catalogue[logged.cause].Is(CauseClass::kOutsideEnding);
  for (Ruling& other : rulings) {
    const Effect& effect = other.suspect.effect;
    if (&other == &*word || !other.IsRootCause() || effect.harm == Harm::kCorrupts ||
        (from_outside && effect.Slows()))
      continue;
    Overrule(other, Role::kWarning, effect.Stops() ? Reason::kOtherEnding : Reason::kCannotStop);
  }
}

}  // namespace walkdown::inline diagnose
