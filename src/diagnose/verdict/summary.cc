#include "diagnose/verdict/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/symptom/origins.h"
#include "diagnose/verdict/coverage.h"
#include "diagnose/verdict/earlier_attempt.h"
#include "diagnose/verdict/next_step.h"
#include "diagnose/verdict/node_check.h"

namespace walkdown::inline diagnose {
namespace {

std::string Capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] = static_cast<char>(text[0] - 'a' + 'A');
  return text;
}

// "died at 14:03:10 UTC"
std::string TellStop(const RuleInput& input, const Stop& stop) {
  const FatalErrors& fatal = input.symptom.fatal;
  std::string_view verb = input.evidence.job ? "died" : "stopped";
  if (stop.only_idle && input.evidence.job) verb = "went idle";
  if (!fatal.origins.empty() && input.catalogue[fatal.origins.front()->cause].Is(CauseClass::kOutsideEnding))
    verb = "ended";
  return fmt::format("{}{}{}", stop.hung ? "hung" : verb, stop.onset ? " at " + ClockTime(*stop.onset) : "",
                     fatal.finish == nullptr ? "" : ", after its training had completed");
}

// "is 12% slower since 14:03:10 UTC". Empty when it is not.
std::string TellPace(const RuleInput& input) {
  const Symptom& symptom = input.symptom;
  if (!symptom.slowdown && symptom.behind_baseline)
    return fmt::format("is {} slower than the baseline", Percent(symptom.behind_baseline->fraction));
  if (!symptom.slowdown) return input.lateness.Any() ? "loses time waiting" : "";
  const Slowdown& slowdown = *symptom.slowdown;
  if (slowdown.shifts.empty()) return fmt::format("became {} slower", Percent(slowdown.fraction));
  if (!symptom.stop && slowdown.course == Course::kComesAndGoes)
    return fmt::format("is up to {} slower, on and off, since {}", Percent(slowdown.fraction),
                       ClockTime(slowdown.span.from));
  if (symptom.stop || symptom.last_progress > slowdown.span.to + kSameMoment + symptom.resolution) {
    return fmt::format("was {} slower from {} to {}", Percent(slowdown.fraction),
                       ClockTime(slowdown.span.from), ClockTime(slowdown.span.to));
  }
  return fmt::format("{} {} slower since {}",
                     slowdown.course == Course::kCreeps ? "has gradually become" : "is",
                     Percent(slowdown.fraction), ClockTime(slowdown.span.from));
}

std::string FirstFatalLine(const Symptom& symptom) {
  const ProcessFailure* const first = symptom.fatal.First();
  if (first == nullptr) return {};
  return first->is_state
             ? fmt::format(" {}.", Capitalised(first->text))
             : fmt::format(R"( The first fatal line{} is "{}".)",
                           first->rank ? fmt::format(", of rank {},", *first->rank) : "", first->text);
}

std::string TellFault(const RuleInput& input, const std::vector<Ruling>& rulings, const Verdict& verdict,
                      const std::string& subject) {
  constexpr std::size_t kCausesInSummary = 3;
  const Symptom& symptom = input.symptom;
  const auto can_stop = [](const Ruling& ruling) {
    return ruling.IsRootCause() && ruling.suspect.effect.Stops();
  };
  const bool stop_explained = symptom.stop && std::ranges::any_of(rulings, can_stop);
  const std::string what = stop_explained ? TellStop(input, *symptom.stop) : TellPace(input);
  std::vector<std::string> causes;
  std::size_t untold = 0;
  for (const Finding& finding : verdict.findings) {
    if (finding.role != Role::kRootCause) continue;
    if (causes.size() == kCausesInSummary) {
      ++untold;
      continue;
    }
    const bool is_subject = !what.empty() && finding.part == verdict.job;
    causes.push_back(is_subject ? "it" + finding.headline.substr(subject.size()) : finding.headline);
    if (!finding.quote.empty()) causes.back() += fmt::format(R"(: "{}")", finding.quote);
  }
  const std::string told = Join(causes, ", and ") + (untold > 0 ? fmt::format(", and {} more", untold) : "");
  std::string summary =
      what.empty() ? Capitalised(told) + "." : fmt::format("{} {}: {}.", subject, what, told);
  if (const std::optional<PaceAccount>& pace = verdict.pace;
      pace && !stop_explained && 3 * pace->unexplained > pace->slowdown)
    summary += fmt::format(" That leaves at least {} of the {} unexplained.", Percent(pace->unexplained),
                           Percent(pace->slowdown));
  if (symptom.divergence && symptom.fatal.origins.empty())
    summary += fmt::format(" {}.", Capitalised(symptom.divergence->fact.text));
  if (symptom.stop && !stop_explained)
    summary += fmt::format(" It then {}, for no cause that shows.{}", TellStop(input, *symptom.stop),
                           FirstFatalLine(symptom));
  return summary;
}

// Why work with no symptom cannot be called healthy. Empty when it can.
std::string TellDoubt(const RuleInput& input, const Verdict& verdict, const std::string& subject,
                      const std::string& unseen) {
  const Evidence& evidence = input.evidence;
  if (std::ranges::all_of(evidence.sources,
                          [](const SourceReport& source) { return source.formats.empty(); }))
    return "Nothing here is recognised: no error, no training step and no output of a known tool.";
  if (!input.symptom.pace_measured && evidence.job && evidence.job->ending == Ending::kCompleted)
    return subject + " completed. No fault shows, but nothing here measures its pace.";
  if (!input.symptom.pace_measured && (!evidence.steps.empty() || !evidence.failures.empty()))
    return "The job's log shows no error that ended it, and too few timed steps to judge its pace.";
  if (!input.symptom.pace_measured) return "No fault shows, but nothing here measures the work over time.";
  if (!verdict.blind.empty() || HostsInScope(evidence).empty())
    return fmt::format("{} kept a steady pace, but not all of its hardware can be seen.{}", subject, unseen);
  if (std::ranges::any_of(verdict.unread, &SourceReport::queried))
    return fmt::format("{} kept a steady pace, but some of the metrics could not be fetched.", subject);
  if (const auto cut = std::ranges::find_if(evidence.sources, &SourceReport::cut_short);
      cut != evidence.sources.end())
    return fmt::format("{} kept a steady pace, but {} stops early.", subject, cut->path);
  return {};
}

// A trace shows all that its rank did, so it needs no telemetry beside it. Where there is some, that says
// more.
bool IsWhollyTraced(const RuleInput& input, const Traced& traced) {
  const Evidence& evidence = input.evidence;
  return evidence.job && traced.ranks == evidence.job->size &&
         input.series.PartsWith(Signal::kGpuPower).empty() &&
         std::ranges::none_of(evidence.sources, &SourceReport::cut_short);
}

AttemptNote NoteOf(const Evidence& evidence, const OtherAttempt& attempt) {
  FatalErrors fatal;
  for (const ProcessFailure& error : attempt.errors) fatal.all.push_back(&error);
  fatal.origins = ChooseOrigins(fatal.all, false);
  const ProcessFailure* const first = fatal.First();
  if (first == nullptr) return {attempt.number};
  return {attempt.number, fatal.origins.empty() ? CauseId() : first->cause, first->text,
          Cite(evidence, first->origin)};
}

void TellAttempts(const RuleInput& input, const std::vector<Ruling>& rulings, const Job& job,
                  Verdict& verdict) {
  constexpr std::size_t kAttemptsInSummary = 3;
  verdict.attempt = job.number;
  verdict.attempt_span = job.span;
  if (job.other_attempts.empty()) return;
  std::vector<std::string> endings;
  for (const OtherAttempt& attempt : job.other_attempts) {
    AttemptNote& note = verdict.other_attempts.emplace_back(NoteOf(input.evidence, attempt));
    const Suspect* const fault = FaultThatEnded(input, rulings, job, attempt);
    if (fault != nullptr)
      note = {note.number, fault->cause, fault->facts.front().text,
              Cite(input.evidence, fault->facts.front().origin)};
    note.span = attempt.span;
    if (note.number > job.number) continue;
    endings.push_back(fmt::format(
        "attempt {} ended {}", note.number,
        note.cause.empty() ? "for no cause that shows" : fmt::format("with {}", note.cause.name())));
    if (fault != nullptr)
      endings.back() += fmt::format(" on {} (give --attempt {} for its verdict)",
                                    Spoken(input.graph, fault->part), note.number);
    if (endings.size() > kAttemptsInSummary) endings.erase(endings.begin());
  }
  verdict.summary += fmt::format(" This is attempt {} of {}{}{}.", job.number, job.other_attempts.size() + 1,
                                 endings.empty() ? "" : ": ", Join(endings, ", "));
}

}  // namespace

void Conclude(const RuleInput& input, const std::vector<Ruling>& rulings, const std::vector<Doubt>& doubts,
              Verdict& verdict) {
  const std::optional<Job>& job = input.evidence.job;
  const Symptom& symptom = input.symptom;
  const std::string subject = job ? Capitalised(Spoken(input.graph, job->part)) : "The GPUs' work";
  const std::string what = symptom.stop ? TellStop(input, *symptom.stop) : TellPace(input);
  // With no metrics at all, the next step says so.
  const bool any_seen = !input.series.PartsWith(Signal::kGpuPower).empty() || symptom.fatal.all.empty();
  const std::string unseen =
      verdict.blind.empty() || !any_seen
          ? ""
          : fmt::format(" There is no GPU telemetry from {}.", CompressHostList(verdict.blind));
  if (std::ranges::any_of(rulings, &Ruling::IsRootCause)) {
    verdict.outcome = Outcome::kFault;
    verdict.summary = TellFault(input, rulings, verdict, subject);
  } else if (!what.empty()) {
    const std::vector<Late>& late = input.lateness.hosts;
    const std::string lead =
        late.size() == 1 ? fmt::format(" The others wait for {}.", Spoken(input.graph, late.front().part))
                         : "";
    verdict.summary = fmt::format("{} {}, and the evidence supports no cause.{}{}{}", subject, what,
                                  FirstFatalLine(symptom), lead, unseen);
    if (!doubts.empty()) verdict.summary += fmt::format(" {}.", Capitalised(doubts.front().fact.text));
  } else if (!doubts.empty()) {
    verdict.summary = fmt::format("{}. The evidence does not show which part is at fault.",
                                  Capitalised(doubts.front().fact.text));
  } else if (input.evidence.IsNodeCheck()) {
    ConcludeNodeCheck(input.evidence, verdict);
  } else if (const std::optional<Traced>& traced = input.lateness.traced;
             traced && IsWhollyTraced(input, *traced)) {
    verdict.outcome = Outcome::kHealthy;
    verdict.summary = fmt::format(
        "{} works evenly: in {}, no rank of {} keeps the others waiting. One that cost {} of each step would "
        "have shown.",
        subject, Count(traced->steps, "traced step"), traced->ranks, Percent(traced->smallest_detectable));
  } else if (verdict.summary = TellDoubt(input, verdict, subject, unseen); verdict.summary.empty()) {
    verdict.outcome = Outcome::kHealthy;
    verdict.summary = fmt::format(
        "{} kept a steady pace{}, and no fault affects it.", subject,
        symptom.step_time ? fmt::format(" of {} a step", FormatDuration(*symptom.step_time)) : "");
    if (symptom.smallest_detectable)
      verdict.summary += fmt::format(" A lasting slowdown of {} would have shown.",
                                     Percent(std::max(*symptom.smallest_detectable, 0.001)));
  }
  if (verdict.outcome == Outcome::kInconclusive && !input.evidence.IsNodeCheck())
    verdict.next_step = FindNextStep(input, verdict.blind);
  if (job) TellAttempts(input, rulings, *job, verdict);
}

}  // namespace walkdown::inline diagnose
