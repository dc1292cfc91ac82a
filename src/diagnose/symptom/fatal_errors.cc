#include "diagnose/symptom/fatal_errors.h"

#include <algorithm>
#include <map>

namespace walkdown::inline diagnose {
namespace {

// The other ranks may finish the step in which one failed.
constexpr std::size_t kStepsToOutlive = 2;
// Python holds back 8 KiB of a redirected standard output, which a dying process then writes after its
// traceback.
constexpr std::size_t kMostBufferedSteps = 200;
// Between the clocks of two hosts that nothing measured.
constexpr Duration kUsualSkew = 1min;

// What the work went on to do.
class Progress {
 public:
  explicit Progress(const Evidence& evidence) {
    for (const Step& step : evidence.steps) {
      logs_[step.origin.source].steps.push_back(&step);
      if (step.time) times_.push_back(*step.time);
      if (step.last) logs_[step.origin.source].done = step.origin.line;
    }
    for (const ProcessFailure& marker : evidence.failures) {
      if (marker.kind == MessageClass::kProgress)
        logs_[marker.origin.source].answers.push_back(marker.origin.line);
      if (marker.kind != MessageClass::kReady && marker.kind != MessageClass::kFinish) continue;
      logs_[marker.origin.source].done = std::max(logs_[marker.origin.source].done, marker.origin.line);
      if (marker.kind == MessageClass::kFinish) finish_ = &marker;
    }
    for (auto& [source, log] : logs_) std::ranges::stable_sort(log.steps, {}, &Step::origin);
    std::ranges::sort(times_);
  }

  // Further down in its own log. A server also answers the requests that were under way, so those count half.
  std::size_t StepsAfter(const ProcessFailure& error) const {
    const auto found = logs_.find(error.origin.source);
    if (found == logs_.end()) return 0;
    const Log& log = found->second;
    const auto answers = log.answers.end() - std::ranges::upper_bound(log.answers, error.origin.line);
    const auto steps = log.steps.end() - std::ranges::upper_bound(log.steps, error.origin, {}, &Step::origin);
    const std::optional<Time> newest = log.steps.empty() ? std::nullopt : log.steps.back()->time;
    const bool held_back = error.time && newest && *newest <= *error.time && *error.time - *newest < 30min;
    return static_cast<std::size_t>((held_back ? 0 : steps) + answers / 2);
  }

  bool IsDatedLater(const ProcessFailure& error, Duration margin) const {
    return error.time &&
           std::cmp_greater_equal(times_.end() - std::ranges::upper_bound(times_, *error.time + margin),
                                  kStepsToOutlive);
  }

  bool Follows(const ProcessFailure& error) const {
    const auto log = logs_.find(error.origin.source);
    // Standard error may be in a file of its own, with nothing to place it by.
    if (log == logs_.end())
      return IsDatedLater(error, kUsualSkew) ||
             (finish_ != nullptr && !error.IsTerminal() && !(error.time > finish_->time && finish_->time));
    const bool done_later = log->second.done > error.origin.line && !error.IsTerminal();
    return done_later || StepsAfter(error) >= kStepsToOutlive;
  }

  // The report that training was complete, if it comes before the error.
  const ProcessFailure* FinishBefore(const ProcessFailure& error) const {
    if (finish_ == nullptr || finish_->origin.source != error.origin.source || finish_->origin > error.origin)
      return nullptr;
    return StepsAfter(*finish_) == 0 ? finish_ : nullptr;
  }

 private:
  struct Log {
    std::vector<const Step*> steps;
    std::vector<std::uint32_t> answers;
    std::uint32_t done = 0;
  };

  std::map<std::uint32_t, Log> logs_;
  std::vector<Time> times_;
  const ProcessFailure* finish_ = nullptr;
};

bool IsUncaught(const ProcessFailure& error) {
  return error.exception() != nullptr && error.exception()->uncaught;
}

// When a process exited with an error and only earlier lines could say why, the steps after those were held
// back.
void RestoreBuffered(const Errors& outlived, const Progress& progress, Errors& fatal) {
  const auto has = [&](MessageClass kind) {
    return std::ranges::count(fatal, kind, &ProcessFailure::kind) > 0;
  };
  const auto exited = [](const ProcessFailure* error) {
    return std::holds_alternative<Exit>(error->how) ||
           (error->is_state && error->kind == MessageClass::kCleanUp);
  };
  const auto is_firm = [](const ProcessFailure* error) {
    return error->kind == MessageClass::kOrigin && error->strength > Strength::kWeak;
  };
  if (std::ranges::any_of(fatal, is_firm) || std::ranges::none_of(fatal, exited)) return;
  const bool echoed = has(MessageClass::kEcho);
  for (const ProcessFailure* const error : outlived) {
    if (error->exception() != nullptr && (IsUncaught(*error) || !echoed) &&
        progress.StepsAfter(*error) < kMostBufferedSteps && !progress.IsDatedLater(*error, 0s))
      fatal.push_back(error);
  }
  std::ranges::sort(fatal);
}

}  // namespace

const ProcessFailure* FatalErrors::First() const {
  if (!origins.empty()) return origins.front();
  const auto says_less = [](const ProcessFailure* error) {
    const bool signalled = error->killed() != nullptr && error->kind == MessageClass::kCleanUp;
    return std::tuple(error->kind != MessageClass::kEcho, error->is_state,
                      error->how.index() == 0 && error->IsTerminal(), signalled);
  };
  return all.empty() ? nullptr : std::ranges::min(all, {}, says_less);
}

FatalErrors FindFatalErrors(const Evidence& evidence, std::optional<Interval> working) {
  const Progress progress(evidence);
  const bool reported_gone = std::ranges::any_of(evidence.failures, [&](const ProcessFailure& error) {
    return error.IsTerminal() && (error.speaker == Speaker::kScheduler || !progress.Follows(error));
  });
  const bool completed = evidence.job && evidence.job->ending == Ending::kCompleted;
  FatalErrors fatal;
  Errors outlived;
  for (const ProcessFailure& error : evidence.failures) {
    if (!error.IsError()) continue;
    // Ranks that leave at different times complain of each other.
    const bool farewell =
        error.kind != MessageClass::kOrigin && (completed || progress.FinishBefore(error) != nullptr);
    const bool still_working = working && error.time && working->Contains(*error.time + 1s);
    const bool goes_on = error.speaker != Speaker::kScheduler &&
                         (progress.Follows(error) || (!reported_gone && (farewell || still_working)));
    (goes_on ? outlived : fatal.all).push_back(&error);
  }
  RestoreBuffered(outlived, progress, fatal.all);
  if (!fatal.all.empty()) fatal.finish = progress.FinishBefore(*fatal.all.front());
  return fatal;
}

}  // namespace walkdown::inline diagnose
