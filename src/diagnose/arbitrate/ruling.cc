#include "diagnose/arbitrate/ruling.h"

#include <fmt/format.h>
#include <algorithm>

namespace walkdown::inline diagnose {

bool Ruling::Holds(Aspect aspect) const {
  return std::ranges::any_of(grounds, [&](const Ground& one) { return one.aspect == aspect && one.holds; });
}

bool Ruling::Fails(Aspect aspect) const {
  return std::ranges::any_of(grounds, [&](const Ground& one) { return one.aspect == aspect && !one.holds; });
}

Confidence Ruling::Rate() const {
  if (suspect.sign == Sign::kHearsay) return Confidence::kPossible;
  const bool corroborated = suspect.supports.Has(Support::kSecondSignal);
  const bool own_word = suspect.sign != Sign::kInferred;
  const bool shown =
      Holds(Aspect::kPlace) || Holds(Aspect::kCourse) || (Holds(Aspect::kSize) && suspect.effect.IsCertain());
  // On a doubtful clock, nearness in time is not enough.
  if (IsRootCause() && Fails(Aspect::kTime) && !corroborated && !shown) return Confidence::kPossible;
  if (IsTimed() && corroborated && own_word && std::ranges::all_of(grounds, &Ground::holds))
    return Confidence::kConfirmed;
  const bool needs_no_symptom =
      IsRootCause() && !IsTimed() && (own_word || (suspect.cost && suspect.effect.IsCertain()));
  const int supports = static_cast<int>(IsTimed() || needs_no_symptom) + static_cast<int>(corroborated) +
                       static_cast<int>(own_word);
  return supports >= 2 || suspect.sign == Sign::kReported ? Confidence::kLikely : Confidence::kPossible;
}

std::string Ruling::Why() const {
  using enum Reason;
  switch (why) {
    case kEndedJob: return "it ended the job, and no progress follows it";
    case kTiedToStop: return "it can stop a job, and the job's own evidence connects it with the stop";
    case kFitsStop: return "it can stop a job, and began when the job stopped";
    case kFitsSlowdown: return "it can slow a job, and began when the job slowed";
    case kFollowsSlowdown: return "it can slow a job, and moves with the step time";
    case kOtherMechanism: return "it would slow the job in another way than the job slowed";
    case kTooSmall: return "it is too small to account for the slowdown";
    case kOtherPlace: return "the ranks wait somewhere else";
    case kOtherCourse: return "it does not move with the step time";
    case kRivalExplains: return "it only began at the same time, and another cause accounts for the slowdown";
    case kCorruptsResults: return "the job's own figures show it";
    case kInescapable: return "it affects every job that runs on this part";
    case kActiveWithoutJob: return "it is active, and the evidence shows no job";
    case kHiddenByAnother: return "the job was slow already, and other signs show that this slows it too";
    case kSlowAllAlong: return "it has slowed the job from its start";
    case kTimingsPointAtIt: return "it was there from the start, and the ranks' timings point at it";
    case kUndatedSlowdown: return "the job slowed at an unknown time, and two signals show this fault";
    case kOffPath: return "the work does not use this part";
    case kSpared: return "the job's own counters show that it was not affected";
    case kAfterTheEnd: return "it began after the job had ended";
    case kHarmless: return "as seen here, it neither stops nor slows a job";
    case kFitsNoSymptom: return "no symptom of the work fits it";
    case kCannotStop: return "it can slow a job, but cannot end one";
    case kOtherEnding: return "the job's log shows another cause of its end";
    case kHostIsClean: return "only the job's output says so, and the host's own evidence is clean";
    case kOfEarlierWork: return "it happened to an earlier job, and the node can still run jobs";
    case kConsequence: return fmt::format("it follows from {}", follows_from.name());
  }
  return {};
}

}  // namespace walkdown::inline diagnose
