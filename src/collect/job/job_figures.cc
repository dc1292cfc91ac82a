#include "collect/job/job_figures.h"

#include <algorithm>
#include <cmath>

namespace walkdown::inline collect {
namespace {

constexpr Family kCollectives{"walkdown_collectives_total", "Collective operations that the rank has ended"};
constexpr Family kCollectiveTime{"walkdown_collective_seconds_total", "Its time in them"};
constexpr Family kCollectiveBytes{"walkdown_collective_bytes_total", "The sizes of their messages"};
constexpr Family kBandwidth{"walkdown_collective_bytes_per_second",
                            "Their sizes over their time, in the last minute"};
constexpr Family kStep{"walkdown_training_step", "The number of the last step"};
constexpr Family kStepTime{"walkdown_training_step_duration_seconds", "How long it took"};
constexpr Family kMfu{"walkdown_training_mfu_ratio", "Model FLOPs utilisation: the mean of the last minute"};
constexpr Family kGradientNorm{"walkdown_training_gradient_norm", "The largest of the last minute"};

// No shorter than a scrape interval, so that every spike is seen.
constexpr Duration kWindow = 60s;
constexpr Duration kForgetAfter = 5min;
constexpr std::size_t kMostReadings = 4096;

// The newest stays, since a step may outlast the window.
void DropOldReadings(auto& readings, Time now) {
  while (readings.size() > kMostReadings || (readings.size() > 1 && now - readings.front().time > kWindow))
    readings.pop_front();
}

double Sum(const auto& readings) {
  double sum = 0;
  for (const auto& reading : readings) sum += reading.value;
  return sum;
}

}  // namespace

void JobFigures::NoteStep(const StepDetail& step, Time now, Figures& figures) const {
  figures.heard = now;
  if (!figures.step || step.number != figures.step->number) figures.step = step;
  // A norm that is no number is the worst that there can be.
  if (step.gradient_norm)
    figures.gradient_norms.push_back(
        {now, step.gradient_norm == kNotFinite ? HUGE_VAL : *step.gradient_norm});
  if (step.mfu) {
    figures.mfu.push_back({now, *step.mfu});
  } else if (step.tflops && peak_tflops_) {
    figures.mfu.push_back({now, *step.tflops / *peak_tflops_});
  }
}

void JobFigures::Note(const NodeFacts& node, const TailedLog& log, const Observations& said, Time now) {
  for (const auto& [collective, subject, stamp, line] : said.collectives) {
    const LocalProcess* const process = node.Process(said.ref(subject).pid.value_or(0));
    Figures& figures = figures_[process == nullptr ? log.context : process->context];
    figures.heard = now;
    if (figures.bytes.empty() || figures.bytes.back().time != now) {
      figures.bytes.push_back({now});
      figures.seconds.push_back({now});
    }
    figures.collectives += 1;
    figures.collective_seconds += Seconds(collective.duration);
    figures.collective_bytes += static_cast<double>(collective.message_bytes);
    figures.seconds.back().value += Seconds(collective.duration);
    figures.bytes.back().value += static_cast<double>(collective.message_bytes);
  }
  // A step is the whole job's, whichever rank prints it.
  JobContext job = log.context;
  job.rank.clear();
  for (const auto& step : said.steps) NoteStep(step.detail, now, figures_[job]);
}

void JobFigures::AddTo(CollectorOutput& out) {
  std::erase_if(figures_, [&](const auto& entry) { return out.time - entry.second.heard > kForgetAfter; });
  for (auto& [context, figures] : figures_) {
    const LabelSet labels = LabelSet().With(context);
    for (auto* const readings : {&figures.bytes, &figures.seconds, &figures.mfu, &figures.gradient_norms})
      DropOldReadings(*readings, out.time);
    if (figures.collectives > 0) {
      out.Add(kCollectives, labels, figures.collectives);
      out.Add(kCollectiveTime, labels, figures.collective_seconds);
      out.Add(kCollectiveBytes, labels, figures.collective_bytes);
    }
    if (Sum(figures.seconds) > 0) out.Add(kBandwidth, labels, Sum(figures.bytes) / Sum(figures.seconds));
    if (figures.step) {
      out.Add(kStep, labels, static_cast<double>(figures.step->number));
      if (figures.step->duration > 0s) out.Add(kStepTime, labels, Seconds(figures.step->duration));
    }
    if (!figures.mfu.empty())
      out.Add(kMfu, labels, Sum(figures.mfu) / static_cast<double>(figures.mfu.size()));
    if (!figures.gradient_norms.empty())
      out.Add(kGradientNorm, labels, std::ranges::max(figures.gradient_norms, {}, &Reading::value).value);
  }
}

}  // namespace walkdown::inline collect
