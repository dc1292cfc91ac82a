#pragma once

#include <optional>

#include "formats/job/job_line.h"
#include "formats/job/step_text.h"

namespace walkdown::inline formats {

// Turns a job's step lines and progress bars into steps. Each is told once, however many ranks print it, and
// the numbers go on from one epoch to the next.
class StepLines {
 public:
  explicit StepLines(Sink& sink) : sink_(sink) {}

  // Whether the line is one of a step or a checkpoint. An error means that it is, and is damaged.
  Result<bool> Feed(const JobLine& line);
  void Feed(const JobLine& line, const ProgressBar& bar);
  // Whether it is another rank's line of the newest step, with no news of its own.
  bool Repeats(std::string_view message) const;
  // The last line that was found to be one.
  std::uint32_t last_repeat() const { return last_repeat_; }
  // After an error, a lower number may be a new start.
  void AllowRestart() { may_restart_ = true; }
  // It changes with each new step.
  std::uint64_t told() const { return told_; }

 private:
  // What one kind of line has counted.
  struct Counter {
    std::optional<std::int64_t> number;  // As it was printed.
    std::optional<std::int64_t> total;
    std::optional<std::int64_t> epoch;
    std::int64_t earlier_epochs = 0;  // Their steps.
    std::optional<Time> time;
    bool told_not_finite = false;
    bool of_engine = false;

    // Whether the step is a new one, rather than another rank's copy of an old one.
    bool Advance(const StepNumber& step, std::optional<std::int64_t> its_epoch, bool restarts);
  };

  // Times the steps of a progress bar.
  struct BarClock {
    Duration elapsed{};
    Duration each{};

    // The length of each of the `steps` since the last drawing. They are 0 for a bar that has just begun.
    Duration Advance(const ProgressBar& bar, std::int64_t steps);
  };

  bool ReadPause(const JobLine& line);
  bool ReadUnnumbered(const JobLine& line);
  bool PassesOver(std::string_view message, const StepNumber& step);
  bool ReadBySiteRule(const JobLine& line);
  // `stated` holds the figures of a line that is known to be a step's.
  Result<bool> ReadNumbered(const JobLine& line, const StepNumber& step,
                            const std::optional<StepDetail>& stated = {});
  void Tell(const JobLine& line, StepDetail step);

  Sink& sink_;
  Counter lines_;
  Counter bars_;
  BarClock bar_clock_;
  std::int64_t last_told_ = 0;
  std::optional<std::pair<int, bool>> last_pause_;  // Its step, and whether it saved the state.
  std::optional<double> last_overflow_;             // The loss scale after it.
  std::uint64_t told_ = 0;
  std::uint32_t last_repeat_ = 0;
  bool may_restart_ = false;
};

}  // namespace walkdown::inline formats
