#include "diagnose/symptom/origins.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

/// @rules Which error ended a job
/// An error is fatal unless two more steps, a server's answers or the end of training follow it. A warning, a
/// retry and an exception that Python ignored are never fatal. Of the fatal origins the strongest is the
/// cause, and of equals the first. These are the strengths, from the weakest:
///
/// - `signal` is a request to stop. After an error it is clean-up.
/// - `weak` is also seen after another process's failure, so an earlier echo or any timeout cancels it.
/// - `indirect` says how the process ended and not why, as SIGKILL does, or retries that ran out.
/// - `outside` is the scheduler's reason. It does not count if the job had hung.
/// - `generic` is any exception or crash.
/// - `bare` is specific, but is also what a GPU says after it has failed.
/// - `specific` names a cause of its own.
/// - `decisive` explains whatever else the job says.

namespace walkdown::inline diagnose {
namespace {

constexpr int kSigabrt = 6;
constexpr int kSigkillNumber = 9;
// Many logs give whole seconds.
constexpr Duration kSameSecond = 1s;

// The scheduler's state comes after all that the job said. Two undated logs have no order.
bool Precedes(const ProcessFailure& one, const ProcessFailure& other) {
  if (one.is_state != other.is_state) return other.is_state;
  if (one.time && other.time && std::chrono::abs(*one.time - *other.time) > kSameSecond)
    return one.time < other.time;
  if (one.origin.source != other.origin.source) return one.time && other.time && one.time < other.time;
  return one.origin.line < other.origin.line;
}

// The first of some messages, in each log and by the clock.
class Earliest {
 public:
  void Add(const ProcessFailure& error) {
    by_source_.try_emplace(error.origin.source, &error);
    if (error.time && (by_time_ == nullptr || error.time < by_time_->time)) by_time_ = &error;
  }

  bool Any() const { return !by_source_.empty(); }

  bool IsBefore(const ProcessFailure& error) const {
    const auto own = error.is_state ? by_source_.begin() : by_source_.find(error.origin.source);
    return (own != by_source_.end() && Precedes(*own->second, error)) ||
           (by_time_ != nullptr && Precedes(*by_time_, error));
  }

 private:
  std::map<std::uint32_t, const ProcessFailure*> by_source_;
  const ProcessFailure* by_time_ = nullptr;
};

// What came before a message decides whether it can be believed.
class Circumstances {
 public:
  Circumstances(const Errors& errors, bool hung) : hung_(hung) {
    const ProcessFailure* previous = nullptr;
    for (const ProcessFailure* const error : errors) {
      const bool echo = error->kind == MessageClass::kEcho;
      if (echo) echoes_.Add(*error);
      if (echo) by_rank_[error->rank].Add(*error);
      if (error->IsTimeout()) timeouts_.Add(*error);
      if (echo || (std::holds_alternative<Exit>(error->how) && std::get<Exit>(error->how).status != 0))
        troubles_.Add(*error);
      failed_ = failed_ || (error->is_state && error->kind == MessageClass::kCleanUp);
      const bool chained = error->exception() != nullptr && error->exception()->chained;
      if (chained && previous != nullptr && previous->rank == error->rank &&
          (previous->kind == MessageClass::kEcho || from_echoes_.contains(previous)))
        from_echoes_.insert(error);
      previous = error;
    }
  }

  bool Allow(const ProcessFailure& origin) const {
    switch (origin.strength) {
      case Strength::kSignal:
        return !hung_ && !troubles_.IsBefore(origin) &&
               (!failed_ || origin.cause != "job.cancelled"_cause || origin.speaker != Speaker::kScheduler);
      case Strength::kWeak: return !timeouts_.Any() && !echoes_.IsBefore(origin);
      case Strength::kIndirect: return !timeouts_.IsBefore(origin) && !FollowsEcho(origin);
      case Strength::kOutside: return !hung_ && !timeouts_.IsBefore(origin);
      case Strength::kGeneric:
        return origin.rank ? !FollowsOwnEcho(origin)
                           : !timeouts_.IsBefore(origin) && !from_echoes_.contains(&origin);
      default: return true;
    }
  }

 private:
  bool FollowsEchoOf(std::optional<int> rank, const ProcessFailure& origin) const {
    const auto found = by_rank_.find(rank);
    return found != by_rank_.end() && found->second.IsBefore(origin);
  }
  bool FollowsOwnEcho(const ProcessFailure& origin) const {
    return origin.rank && FollowsEchoOf(origin.rank, origin);
  }

  // A process aborts when it has lost a peer, and a server kills its workers when it has lost one.
  bool FollowsEcho(const ProcessFailure& origin) const {
    const int signal = origin.killed() == nullptr ? 0 : origin.killed()->signal;
    const bool named = origin.rank || origin.local_rank;
    if (FollowsOwnEcho(origin)) return true;
    if (signal == kSigabrt)
      return origin.rank ? FollowsEchoOf(std::nullopt, origin) : echoes_.IsBefore(origin);
    return signal == kSigkillNumber && !named && echoes_.IsBefore(origin);
  }

  bool hung_;
  bool failed_ = false;  // The scheduler's state is a plain failure.
  Earliest echoes_;
  Earliest timeouts_;
  Earliest troubles_;
  std::map<std::optional<int>, Earliest> by_rank_;
  std::set<const ProcessFailure*> from_echoes_;
};

bool IsFromOutside(const ProcessFailure& origin) {
  return origin.strength == Strength::kSignal || origin.strength == Strength::kOutside;
}

// Processes that are told to stop fail in all manner of ways.
void DropFallout(Errors& origins) {
  Earliest stops;
  for (const ProcessFailure* const origin : origins) {
    if (IsFromOutside(*origin)) stops.Add(*origin);
  }
  std::erase_if(origins, [&](const ProcessFailure* origin) {
    return !IsFromOutside(*origin) && origin->strength <= Strength::kGeneric && stops.IsBefore(*origin);
  });
}

// An eviction or a requeue says more than the bare signal that carries it out.
auto Merit(const ProcessFailure& origin) {
  return std::pair(origin.strength,
                   origin.strength == Strength::kSignal && origin.cause != "job.cancelled"_cause);
}

const ProcessFailure* ChooseFirst(const Errors& origins) {
  const ProcessFailure* first = origins.front();
  for (const ProcessFailure* const origin : origins) {
    const bool goes_on = origin->exception() != nullptr && origin->exception()->chained &&
                         origin->rank == first->rank && origin->origin.source == first->origin.source &&
                         origin->strength == Strength::kGeneric && first->exception() != nullptr &&
                         (first->cause == origin->cause || first->cause == "job.exception"_cause);
    const bool names_rank = origin->rank && !first->rank && origin->text == first->text;
    // Of a chain of exceptions, the last one is what the program made of the others.
    if (Merit(*origin) > Merit(*first) ||
        (Merit(*origin) == Merit(*first) && (goes_on || names_rank || Precedes(*origin, *first))))
      first = origin;
  }
  return first;
}

}  // namespace

Errors ChooseOrigins(const Errors& errors, bool hung) {
  const Circumstances circumstances(errors, hung);
  Errors origins;
  std::ranges::copy_if(errors, std::back_inserter(origins), [&](const ProcessFailure* error) {
    return error->kind == MessageClass::kOrigin && circumstances.Allow(*error);
  });
  DropFallout(origins);
  if (origins.empty()) return origins;
  const ProcessFailure* const first = ChooseFirst(origins);
  std::erase_if(origins, [&](const ProcessFailure* origin) {
    // Another rank's different exception may be a complaint about this one, in words that are not known.
    const bool other_exception = origin->exception() != nullptr && first->exception() != nullptr &&
                                 origin->rank != first->rank && origin->strength <= Strength::kGeneric &&
                                 origin->exception()->type != first->exception()->type;
    return origin == first || origin->cause != first->cause || other_exception;
  });
  origins.insert(origins.begin(), first);
  return origins;
}

Errors HintsFor(const FatalErrors& fatal, const Evidence& evidence) {
  const ProcessFailure* const first = fatal.First();
  if (first == nullptr) return {};
  const bool of_gpu = ContainsAny(Lower(first->text), {"cuda", "gpu", "nccl", "device"});
  const bool explains_itself =
      !fatal.origins.empty() && (first->strength > Strength::kGeneric || IsFromOutside(*first) ||
                                 (!of_gpu && first->comm() == nullptr));
  Errors hints;
  for (const ProcessFailure& hint : evidence.failures) {
    const auto later = [&](const Step& step) {
      return step.origin.source != hint.origin.source || step.origin > hint.origin;
    };
    if (explains_itself || hint.kind != MessageClass::kHint ||
        (!hints.empty() && hint.cause != hints.front()->cause))
      continue;
    if (evidence.steps.empty() || !later(evidence.steps.back())) hints.push_back(&hint);
  }
  return hints;
}

}  // namespace walkdown::inline diagnose
