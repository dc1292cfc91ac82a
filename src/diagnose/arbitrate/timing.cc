#include "diagnose/arbitrate/timing.h"

#include <fmt/format.h>

#include <algorithm>

namespace walkdown::inline diagnose {
namespace {

// Unsynchronised clocks in public incidents were up to 15 minutes apart.
constexpr Duration kUnmeasuredClock = 15min;

bool IsOnUnmeasuredClock(const RuleInput& input, const Suspect& suspect) {
  const std::optional<PartIndex> host = input.graph.HostOf(suspect.part);
  const bool from_host_log =
      suspect.sign >= Sign::kReported && suspect.effect.Stops() && !suspect.effect.Slows();
  return from_host_log && host && !input.evidence.clocks.contains(*host);
}

Duration Tolerance(const RuleInput& input, const Suspect& suspect) {
  return (IsOnUnmeasuredClock(input, suspect) ? kUnmeasuredClock : kSameMoment) + input.symptom.resolution;
}

}  // namespace

bool FitsStop(const RuleInput& input, const Suspect& suspect) {
  const std::optional<Stop>& stop = input.symptom.stop;
  if (!stop || !suspect.effect.Stops()) return false;
  return suspect.supports.Has(Support::kTiedToStop) ||
         (suspect.onset && stop->onset &&
          std::chrono::abs(*suspect.onset - *stop->onset) <= Tolerance(input, suspect));
}

bool FailedUnderTheJob(const RuleInput& input, const Suspect& suspect) {
  const std::optional<Stop>& stop = input.symptom.stop;
  return input.catalogue[suspect.cause].Is(CauseClass::kFailedPart) && suspect.sign == Sign::kReported &&
         suspect.effect.IsFault() && suspect.onset && stop && stop->onset &&
         Coincide(suspect.onset, stop->onset);
}

std::optional<Time> FittingShift(const RuleInput& input, const Suspect& suspect) {
  const Symptom& symptom = input.symptom;
  if (!suspect.effect.Slows() || !suspect.onset) return std::nullopt;
  const auto distance = [&](Time shift) { return std::chrono::abs(shift - *suspect.onset); };
  if (symptom.slowdown && !symptom.slowdown->shifts.empty()) {
    const Time nearest = std::ranges::min(symptom.slowdown->shifts, {}, distance);
    // Timings show a creeping delay only once it has grown.
    if (suspect.sign == Sign::kInferred && symptom.slowdown->course == Course::kCreeps &&
        symptom.slowdown->span.Contains(*suspect.onset))
      return symptom.slowdown->span.from;
    if (distance(nearest) <= Tolerance(input, suspect)) return nearest;
  }
  return std::nullopt;
}

bool FitsStalls(const RuleInput& input, const Suspect& suspect) {
  if (!suspect.effect.Slows() || !suspect.onset) return false;
  const Interval active = Interval{*suspect.onset, suspect.until.value_or(*suspect.onset)}.Widened(30s);
  const auto during = [&](const Interval& stall) { return stall.Overlaps(active); };
  const bool interrupts = suspect.effect.Stops() && suspect.sign == Sign::kReported;
  return interrupts && std::ranges::any_of(input.symptom.stalls, during);
}

bool HarmUnrefuted(const RuleInput& input, const Suspect& suspect) {
  const Symptom& symptom = input.symptom;
  if (!suspect.effect.IsCertain()) return false;
  if (suspect.onset && !symptom.running.Widened(Tolerance(input, suspect)).Contains(*suspect.onset))
    return false;
  if (suspect.effect.Slows()) {
    // It does not explain a death, and a new one does not hurt if the pace held.
    if (symptom.stop && !symptom.slowdown && !suspect.effect.Stops()) return false;
    if (symptom.stop && suspect.effect.Stops() && !symptom.slowdown)
      return suspect.onset && !symptom.stop->onset;
    // No step has ended since, so the steady pace says nothing of it.
    if (suspect.effect.Stops() && suspect.onset && symptom.last_progress <= suspect.onset) return true;
    return !suspect.onset || !symptom.pace_from_steps ||
           (symptom.slowdown && symptom.slowdown->span.Contains(*suspect.onset));
  }
  if (!suspect.onset) return suspect.supports.Has(Support::kTiedToStop) && !symptom.pace_measured;
  return symptom.last_progress <= *suspect.onset + Tolerance(input, suspect);
}

// A job that ended well has nothing to explain, and one that gave its own reason needs no wrong clock for it.
bool BeganAfterTheEnd(const RuleInput& input, const Suspect& suspect) {
  const std::optional<Job>& job = input.evidence.job;
  if (!job || !suspect.onset || (input.symptom.stop && suspect.supports.Has(Support::kTiedToStop)))
    return false;
  const Errors& origins = input.symptom.fatal.origins;
  const ProcessFailure* const reason =
      origins.empty() || origins.front()->strength < Strength::kOutside ? nullptr : origins.front();
  const std::optional<Time> end = job->end || reason == nullptr ? job->end : reason->time;
  if (!end) return false;
  Duration leeway = reason == nullptr || suspect.supports.Has(Support::kSecondSignal)
                        ? Tolerance(input, suspect)
                        : kSameMoment;
  if (!input.symptom.stop) leeway = 0s;
  return *suspect.onset > *end + leeway;
}

Ground GroundOfTime(const RuleInput& input, const Suspect& suspect, Time symptom_onset) {
  const Time onset = suspect.onset.value_or(symptom_onset);
  const std::string nearness =
      fmt::format("it began within {} of the symptom",
                  FormatDuration(std::max<Duration>(std::chrono::abs(onset - symptom_onset), 1s)));
  if (input.evidence.zone_unknown)
    return {Aspect::kTime, false, nearness + ", if the times with no zone are in UTC"};
  // A job cannot go on past such a fault, whatever the clocks say.
  const bool inescapable = suspect.effect.IsCertain() && onset <= symptom_onset + kSameMoment &&
                           input.symptom.last_progress <= onset + kSameMoment;
  if (IsOnUnmeasuredClock(input, suspect) && !inescapable)
    return {Aspect::kTime, false, nearness + ", but the offset of that host's clock is unknown"};
  return {Aspect::kTime, true, nearness};
}

}  // namespace walkdown::inline diagnose
