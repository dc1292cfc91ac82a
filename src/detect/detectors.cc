#include "detect/detectors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "diagnose/triggers.h"

namespace walkdown::inline detect {
namespace {

// A detector flags part of the way to a rule's threshold, since its average lags the samples.
constexpr double kEagerShareOfFloor = 0.5;
constexpr double kEagerPowerOfFactor = 0.6;

const Trigger& EagerTriggerOf(Signal signal) {
  static const std::vector<Trigger> kEager = [] {
    std::vector<Trigger> eager(AllSignals().size());
    for (const Trigger& trigger : kTriggers) {
      Trigger& own = eager.at(static_cast<std::size_t>(trigger.signal)) = trigger;
      own.floor *= kEagerShareOfFloor;
      own.factor = std::pow(own.factor, kEagerPowerOfFactor);
    }
    return eager;
  }();
  return kEager[static_cast<std::size_t>(signal)];
}

bool IsExactTest(TriggerTest test) {
  return test == TriggerTest::kChanges || test == TriggerTest::kIsSet || test == TriggerTest::kIncreases;
}

double BitsThatCount(const Trigger& trigger, double value) {
  if (trigger.bits == 0) return value;
  return static_cast<double>(static_cast<std::uint64_t>(std::clamp(value, 0.0, 1e18)) & trigger.bits);
}

}  // namespace

Alarm SeriesDetector::Observe(Signal signal, double value, Duration elapsed) {
  constexpr std::uint8_t kMemory = 32;
  const Trigger& trigger = EagerTriggerOf(signal);
  const TriggerTest test = trigger.test;
  value = BitsThatCount(trigger, value);
  const double before = std::exchange(last_, value);
  const bool first = seen_ == 0;
  seen_ = std::min<std::uint8_t>(seen_ + 1, kMemory);
  if (test == TriggerTest::kNothing || (first && test != TriggerTest::kIsSet)) return Alarm::kNone;
  if (IsExactTest(test)) {
    const bool changed = test == TriggerTest::kIncreases ? value > before : value != before;
    return changed ? Alarm::kUrgent : Alarm::kNone;
  }
  const bool counter = Describe(signal).type == SignalType::kCounter;
  if (counter && value < before) return Alarm::kNone;

  const double level = std::clamp(counter ? (value - before) / Seconds(elapsed) : value, -1e30, 1e30);
  const auto follow = [](float& average, double target, double share) {
    average += static_cast<float>((target - average) * share);
  };
  // What is usually zero is news even if it was there from the first sample.
  if (seen_ == 2 && test != TriggerTest::kExceeds) recent_ = usual_ = static_cast<float>(level);
  follow(recent_, level, 0.5);
  const bool moved = test == TriggerTest::kRises || test == TriggerTest::kExceeds
                         ? recent_ > trigger.floor && recent_ > usual_ * trigger.factor + 2 * scatter_
                         : usual_ > trigger.floor && recent_ < usual_ * trigger.factor - 2 * scatter_;
  const double share = 1.0 / (seen_ - 1);
  // A change must not count as noise, or it would hide the next one.
  if (!moved) follow(scatter_, std::abs(level - usual_), share);
  follow(usual_, level, share);
  if (std::exchange(raised_, moved) || !moved) return Alarm::kNone;
  return test == TriggerTest::kSlackens ? Alarm::kFaint : Alarm::kTrend;
}

Alarm SeriesDetector::ObserveLate(Signal signal, double value) const {
  const Trigger& trigger = EagerTriggerOf(signal);
  return IsExactTest(trigger.test) && BitsThatCount(trigger, value) != last_ ? Alarm::kUrgent : Alarm::kNone;
}

std::optional<SeriesLevel> SeriesDetector::Level(Signal signal) const {
  const TriggerTest test = EagerTriggerOf(signal).test;
  if (test == TriggerTest::kNothing || test == TriggerTest::kIncreases || seen_ < 3) return std::nullopt;
  const auto last = static_cast<float>(std::clamp(last_, -1e30, 1e30));
  return IsExactTest(test) ? SeriesLevel{last, last} : SeriesLevel{recent_, usual_};
}

Alarm StepDetector::Observe(const StepDetail& step, Time now) {
  // The symptom goes by the job's own noise, and so does this, once it has seen enough steps.
  constexpr double kUsualChanges = 2.5;
  constexpr double kPlain = kPlainStepSlowdown * 5 / 6;
  // The engine needs about this many to see a new level.
  constexpr int kStepsOfALevel = 6;
  const double seconds = Seconds(step.duration);
  if (last_) gap_ = std::max(now - *last_, gap_ / 2);
  gap_ = std::max(gap_, step.duration);
  last_ = now;
  overdue_ = false;
  not_finite_ = step.loss == kNotFinite || step.gradient_norm == kNotFinite ? not_finite_ + 1 : 0;
  // A loss scaler may take dozens of steps to find its scale, or to run out.
  if (not_finite_ > 1 &&
      (not_finite_ <= kStepsOfALevel || std::has_single_bit(static_cast<unsigned>(not_finite_))))
    return Alarm::kTrend;
  if (std::exchange(excused_, false) || step.duration == 0s) return Alarm::kNone;
  // Warm-up ends abruptly.
  if (usual_seconds_ == 0 || seconds * kStallRatio < usual_seconds_) usual_seconds_ = seconds;
  const double slower = std::clamp(kUsualChanges * usual_change_, kPlain / 5, kPlain);
  slow_steps_ = seconds > usual_seconds_ * (1 + slower) ? slow_steps_ + 1 : 0;
  const double change = std::abs(seconds - std::exchange(last_seconds_, seconds)) / seconds;
  usual_change_ += (std::min(change, kPlain) - usual_change_) / 16;
  // Where steps are steady, the engine may need only one.
  const double plain_alone = usual_change_ < 0.02 ? 1 + 2 * kPlainStepSlowdown : kStallRatio;
  const bool sudden = seconds > usual_seconds_ * plain_alone && slow_steps_ == 1;
  usual_seconds_ += (seconds - usual_seconds_) / 32;
  if (!sudden && (slow_steps_ < 2 || slow_steps_ > kStepsOfALevel)) return Alarm::kNone;
  alarmed_ = now;
  return Alarm::kTrend;
}

Time StepDetector::Due() const { return last_ ? *last_ + 3 * gap_ + (excused_ ? 5min : 30s) : Time(); }

bool StepDetector::OnTime(Time now) const { return now < std::max(Due(), due_elsewhere_); }

Alarm StepDetector::Overdue(Time now) {
  const bool late = (last_ || due_elsewhere_ != Time()) && !OnTime(now);
  return !std::exchange(overdue_, late) && late ? Alarm::kTrend : Alarm::kNone;
}

Alarm AlarmOf(const EventDetail& event) { return event.IsHarmless() ? Alarm::kNone : Alarm::kUrgent; }

}  // namespace walkdown::inline detect
