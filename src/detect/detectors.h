#pragma once

#include <cstdint>
#include <optional>

#include "base/time.h"
#include "model/catalogue/signal.h"
#include "model/observations/records.h"

// Cheap tests in the path of every sample and step. They only say that a diagnosis is worth its cost, so
// they are more eager than any rule, and accuse nothing.
namespace walkdown::inline detect {

// From the weakest.
enum class Alarm : std::uint8_t {
  kNone,
  // A job has begun, or one GPU does less work. That counts when its neighbours agree, and no step log says
  // otherwise.
  kFaint,
  kTrend,   // A level has moved.
  kUrgent,  // A state has changed, or something has failed.
};

// A gauge's level, or a counter's rate.
struct SeriesLevel {
  float recent = 0;  // Of its last few samples.
  float usual = 0;   // Of its last few dozen.
};

// Compares the last few samples of a series with its last few dozen.
class SeriesDetector {
 public:
  // `value` is canonical, and `elapsed` the time since the last one.
  Alarm Observe(Signal signal, double value, Duration elapsed);
  // Of a sample that is older than the last. It is not learned from.
  Alarm ObserveLate(Signal signal, double value) const;
  // Empty until it has seen a few, and for a signal whose level says nothing.
  std::optional<SeriesLevel> Level(Signal signal) const;

 private:
  double last_ = 0;
  float recent_ = 0;
  float usual_ = 0;
  float scatter_ = 0;
  std::uint8_t seen_ = 0;
  bool raised_ = false;
};

class StepDetector {
 public:
  void Checkpoint() { excused_ = true; }
  Alarm Observe(const StepDetail& step, Time now);
  // Whether steps have been coming, and the next is not late yet.
  bool OnTime(Time now) const;
  // And none of the last half hour raised an alarm.
  bool KeepsPace(Time now) const { return OnTime(now) && now - alarmed_ > 30min; }
  // When the next will be, by the steps that this server has seen; and what another server says of that.
  Time Due() const;
  void DueElsewhere(Time due) { due_elsewhere_ = std::max(due_elsewhere_, due); }
  // Raised once for each wait.
  Alarm Overdue(Time now);

 private:
  std::optional<Time> last_;
  Time due_elsewhere_;
  Time alarmed_;
  Duration gap_{};
  double usual_seconds_ = 0;
  double last_seconds_ = 0;
  double usual_change_ = 0.02;  // From one step to the next, as a fraction.
  int slow_steps_ = 0;
  int not_finite_ = 0;  // Steps in a row.
  bool excused_ = false;
  bool overdue_ = false;
};

Alarm AlarmOf(const EventDetail& event);
inline Alarm AlarmOf(const FailureDetail& failure) {
  return failure.IsError() ? Alarm::kUrgent : Alarm::kNone;
}

}  // namespace walkdown::inline detect
