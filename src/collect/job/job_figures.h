// Turns what a job's logs say into metrics.
#pragma once

#include <deque>
#include <map>

#include "collect/log_tail.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

class JobFigures {
 public:
  // `peak_tflops` gives an MFU for a trainer that prints only its TFLOP/s.
  explicit JobFigures(std::optional<double> peak_tflops) : peak_tflops_(peak_tflops) {}

  void Note(const NodeFacts& node, const TailedLog& log, const Observations& said, Time now);
  void AddTo(CollectorOutput& out);

 private:
  struct Reading {
    Time time;
    double value = 0;
  };

  struct Figures {
    Time heard;
    double collectives = 0;
    double collective_seconds = 0;
    double collective_bytes = 0;
    std::deque<Reading> bytes;
    std::deque<Reading> seconds;
    std::optional<StepDetail> step;
    std::deque<Reading> mfu;
    std::deque<Reading> gradient_norms;
  };

  void NoteStep(const StepDetail& step, Time now, Figures& figures) const;

  std::optional<double> peak_tflops_;
  std::map<JobContext, Figures> figures_;
};

}  // namespace walkdown::inline collect
