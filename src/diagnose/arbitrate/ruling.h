#pragma once

#include <optional>
#include <string>

#include "diagnose/suspect.h"

namespace walkdown::inline diagnose {

enum class Reason : std::uint8_t {
  // Of a root cause.
  kEndedJob,
  kTiedToStop,
  kFitsStop,
  kFitsSlowdown,
  kFollowsSlowdown,
  kCorruptsResults,
  kInescapable,
  kActiveWithoutJob,
  kHiddenByAnother,
  kSlowAllAlong,
  kTimingsPointAtIt,
  kUndatedSlowdown,
  // Of a warning, or of what is normal and so is dismissed.
  kOffPath,
  kSpared,
  kAfterTheEnd,
  kHarmless,
  kFitsNoSymptom,
  kOtherMechanism,
  kTooSmall,
  kOtherPlace,
  kOtherCourse,
  kRivalExplains,
  kCannotStop,
  kOtherEnding,
  kHostIsClean,
  kOfEarlierWork,
  // Of a dismissal.
  kConsequence,
};

struct Ruling {
  Suspect suspect;
  Role role = Role::kWarning;
  Reason why = Reason::kFitsNoSymptom;
  CauseId follows_from;  // For a consequence.
  std::vector<Ground> grounds;

  bool Holds(Aspect aspect) const;
  bool Fails(Aspect aspect) const;

  bool IsRootCause() const { return role == Role::kRootCause; }
  // Whether it accounts for the job's stop.
  bool StoppedJob() const { return IsRootCause() && why <= Reason::kFitsStop; }
  // Whether it fits a symptom that was measured.
  bool IsTimed() const { return IsRootCause() && why <= Reason::kCorruptsResults; }
  Confidence Rate() const;
  // "it can stop a job, and began when the job stopped"
  std::string Why() const;
};

}  // namespace walkdown::inline diagnose
