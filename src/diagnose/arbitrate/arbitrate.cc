#include "diagnose/arbitrate/arbitrate.h"

#include <algorithm>

#include "diagnose/arbitrate/explains.h"
#include "diagnose/arbitrate/grounds.h"
#include "diagnose/arbitrate/jobs_word.h"
#include "diagnose/arbitrate/timing.h"

/// @rules When a suspect is a root cause
/// It must lie on the job's path, nothing deeper may explain it, and one of these must hold:
///
/// - The job's log or its scheduler gives it as the reason, and no host's evidence overrules that.
/// - It can stop a job, and began within 150 s and one step of the stop. For a kernel log on an unmeasured
///   clock, that is 15 minutes.
/// - It can slow a job, began as near to the slowdown or moves with the step time, and accounts for the
///   slowdown.
/// - It is undated, and the job's log has the same process id or the same error.
/// - No job escapes it, as with a throttled GPU or a TCP fallback, and the step times do not show that this
///   job did.
/// - It began while another fault already slowed the job, and a second signal agrees.
/// - It was there from the start, and the timings point at it.

namespace walkdown::inline diagnose {
namespace {

// Why it cannot have hurt the work, whatever its time.
std::optional<Reason> Excuse(const RuleInput& input, const Suspect& suspect) {
  if (input.path.Holds(suspect.part) == OnPath::kNo) return Reason::kOffPath;
  if (BeganAfterTheEnd(input, suspect)) return Reason::kAfterTheEnd;
  if (suspect.effect.exposure == Exposure::kSpared) return Reason::kSpared;
  return std::nullopt;
}

// Why it is a root cause by its time, if it is one.
std::optional<Reason> FitToSymptom(const RuleInput& input, Ruling& ruling) {
  Suspect& suspect = ruling.suspect;
  const std::optional<Stop>& stop = input.symptom.stop;
  const bool stopped = FitsStop(input, suspect);
  const std::optional<Time> shift = Objection(ruling) ? std::nullopt : FittingShift(input, suspect);
  if (shift) ruling.grounds.insert(ruling.grounds.begin(), GroundOfTime(input, suspect, *shift));
  if (shift || FitsStalls(input, suspect)) {
    // Timings are sampled, and the step log is not.
    if (suspect.sign == Sign::kInferred && shift) suspect.onset = shift;
    return stopped ? Reason::kFitsStop : Reason::kFitsSlowdown;
  }
  if (!Objection(ruling) && ruling.Holds(Aspect::kCourse)) return Reason::kFollowsSlowdown;
  if (!stop || !stopped) return std::nullopt;
  if (!suspect.onset && suspect.sign == Sign::kReported && !suspect.effect.Slows())
    suspect.onset = stop->onset;
  const bool tied = suspect.supports.Has(Support::kTiedToStop);
  // A last resort stands only because nothing else was seen at that time.
  const bool goes_by_time =
      !tied || (input.evidence.zone_unknown && input.catalogue[suspect.cause].Is(CauseClass::kLastResort));
  ruling.grounds.clear();
  if (goes_by_time && stop->onset) ruling.grounds.push_back(GroundOfTime(input, suspect, *stop->onset));
  if (ruling.Fails(Aspect::kTime) && FailedUnderTheJob(input, suspect))
    ruling.grounds.push_back(
        {Aspect::kPlace, true, "the job ran on it, and it reports a failure that ends any job"});
  return tied ? Reason::kTiedToStop : Reason::kFitsStop;
}

std::pair<Role, Reason> Decide(const RuleInput& input, std::size_t suspects, Ruling& ruling) {
  const Suspect& suspect = ruling.suspect;
  if (suspect.effect.nature == Nature::kLatent) return {Role::kWarning, Reason::kHarmless};
  if (input.evidence.IsNodeCheck()) {
    if (suspect.effect.harm == Harm::kNone) return {Role::kWarning, Reason::kHarmless};
    // A reading of the node's state has no onset, and a line of its log has.
    const CauseSpec& spec = input.catalogue[suspect.cause];
    if (spec.owner == Owner::kJob || (suspect.onset && (suspect.spares_host || spec.drain == Drain::kNever)))
      return {Role::kWarning, Reason::kOfEarlierWork};
  }
  if (suspect.supports.Has(Support::kEndedJob)) return {Role::kRootCause, Reason::kEndedJob};
  if (suspect.effect.harm == Harm::kCorrupts) return {Role::kRootCause, Reason::kCorruptsResults};
  if (const std::optional<Reason> excuse = Excuse(input, suspect)) {
    // With no job, nothing can have been spared.
    if (input.evidence.job || *excuse == Reason::kOffPath) return {Role::kWarning, *excuse};
  }
  AddGrounds(input, suspects, ruling);
  if (const std::optional<Reason> fit = FitToSymptom(input, ruling)) return {Role::kRootCause, *fit};
  if (!input.evidence.job && suspect.effect.IsFault()) return {Role::kRootCause, Reason::kActiveWithoutJob};
  if (const std::optional<Reason> objection = Objection(ruling)) return {Role::kWarning, *objection};
  if (input.evidence.job && HarmUnrefuted(input, suspect)) return {Role::kRootCause, Reason::kInescapable};
  return {Role::kWarning, suspect.effect.harm == Harm::kNone ? Reason::kHarmless : Reason::kFitsNoSymptom};
}

// Some suspects hurt the job without a change of pace at their onset.
void PromoteHidden(const RuleInput& input, std::vector<Ruling>& rulings) {
  const bool part_named = std::ranges::any_of(rulings, [](const Ruling& ruling) {
    return ruling.IsRootCause() && ruling.suspect.sign != Sign::kInferred;
  });
  const bool symptom_explained = std::ranges::any_of(rulings, &Ruling::IsTimed);
  const bool slow_from_start = std::ranges::any_of(rulings, [](const Ruling& ruling) {
    return ruling.IsRootCause() && ruling.suspect.effect.Slows() && !ruling.suspect.onset;
  });
  const std::optional<Slowdown>& slowdown = input.symptom.slowdown;
  const auto reason = [&](const Ruling& ruling) -> std::optional<Reason> {
    const Suspect& suspect = ruling.suspect;
    const bool corroborated = suspect.supports.Has(Support::kSecondSignal);
    if (!suspect.onset) {
      // Once the job's death has its cause, what slowed it all along cannot be mistaken for that.
      if (symptom_explained && suspect.effect.IsCertain()) return Reason::kSlowAllAlong;
      // One that was there from the start has no before and after, and the timings have to point at it.
      if (!slowdown && !part_named && suspect.effect.IsFault() && Localised(input, suspect) != nullptr)
        return Reason::kTimingsPointAtIt;
      return std::nullopt;
    }
    // A job is as slow as its slowest part, so a second fault can hide behind the first.
    const bool already_slow = slow_from_start || (symptom_explained && slowdown && slowdown->sustained &&
                                                  slowdown->span.Contains(*suspect.onset));
    if (already_slow && (corroborated || Localised(input, suspect) != nullptr) &&
        (!suspect.cost || MayHarmAlone(ruling)) && input.symptom.running.Contains(*suspect.onset))
      return Reason::kHiddenByAnother;
    // Step lines without times say that the job slowed, and not when.
    if (slowdown && slowdown->shifts.empty() && suspect.effect.IsFault() && corroborated)
      return Reason::kUndatedSlowdown;
    return std::nullopt;
  };
  for (Ruling& ruling : rulings) {
    if (ruling.why != Reason::kFitsNoSymptom || !ruling.suspect.effect.Slows()) continue;
    if (const std::optional<Reason> why = reason(ruling))
      std::tie(ruling.role, ruling.why) = std::pair(Role::kRootCause, *why);
  }
}

void JoinLikes(const RuleInput& input, std::vector<Suspect>& suspects) {
  std::map<std::pair<CauseId, PartIndex>, Suspect*> standing;
  std::set<const Suspect*> joined;
  const auto stand = [&](Suspect& suspect) {
    if (!suspect.effect.IsFault() || suspect.sign == Sign::kHearsay) return;
    std::vector<PartIndex> parts = input.graph.Ends(suspect.part);
    parts.push_back(suspect.part);
    if (const std::optional<PartIndex> host = input.graph.HostOf(suspect.part)) parts.push_back(*host);
    for (const PartIndex part : parts) standing.try_emplace({suspect.cause, part}, &suspect);
  };
  const auto is_host = [&](const Suspect& suspect) {
    return input.graph[suspect.part].kind == PartKind::kHost;
  };
  for (Suspect& suspect : suspects) {
    if (!suspect.joins_its_like) stand(suspect);
  }
  for (const bool hosts : {false, true}) {
    for (Suspect& suspect : suspects) {
      if (!suspect.joins_its_like || is_host(suspect) != hosts) continue;
      const auto like = standing.find({suspect.cause, suspect.part});
      if (like == standing.end()) {
        stand(suspect);
        continue;
      }
      Suspect& kept = *like->second;
      joined.insert(&suspect);
      if (kept.sign < Sign::kReported && suspect.sign == Sign::kReported && suspect.effect.IsFault())
        kept.supports.Add(Support::kSecondSignal);
      kept.facts.insert(kept.facts.end(), suspect.facts.begin(), suspect.facts.end());
      if (kept.spares_host && !suspect.spares_host) kept.action = suspect.action;
      kept.spares_host = kept.spares_host && suspect.spares_host;
    }
  }
  std::vector<Suspect> rest;
  for (Suspect& suspect : suspects) {
    if (!joined.contains(&suspect)) rest.push_back(std::move(suspect));
  }
  suspects = std::move(rest);
}

}  // namespace

std::vector<Ruling> Arbitrate(const RuleInput& input, const Judgements& judgements) {
  std::vector<Suspect> suspects = judgements.suspects;
  StandDown(input, suspects);
  const auto identity = [&](const Suspect& suspect) {
    return std::tie(suspect.onset, suspect.cause, input.graph[suspect.part].name, suspect.part, suspect.sign);
  };
  std::ranges::stable_sort(suspects, {}, identity);
  JoinLikes(input, suspects);
  std::vector<Ruling> rulings;
  rulings.reserve(suspects.size());
  for (Suspect& suspect : suspects) {
    Ruling& ruling = rulings.emplace_back(Ruling{std::move(suspect)});
    std::tie(ruling.role, ruling.why) = Decide(input, suspects.size(), ruling);
  }
  WeighRivals(input, rulings);
  PromoteHidden(input, rulings);
  for (Ruling& ruling : rulings) {
    const Late* const late = ruling.IsRootCause() ? Localised(input, ruling.suspect) : nullptr;
    if (late == nullptr) continue;
    for (const Fact& fact : late->facts) ruling.suspect.Corroborate(fact);
  }
  WeighJobsWord(input, judgements, rulings);
  DismissConsequences(input, rulings);
  for (Ruling& ruling : rulings) {
    if (!ruling.IsRootCause() && ruling.suspect.effect.nature == Nature::kNormal)
      ruling.role = Role::kDismissed;
  }
  std::ranges::stable_sort(rulings, {}, [&](const Ruling& ruling) {
    return std::tuple(ruling.role, -static_cast<int>(ruling.Rate()), identity(ruling.suspect));
  });
  return rulings;
}

}  // namespace walkdown::inline diagnose
