#pragma once

#include <optional>
#include <string_view>

#include "base/result.h"
#include "model/observations/records.h"

// The figures in one line of a trainer, whatever came before it.
namespace walkdown::inline formats {

// Which step a line is about.
struct StepNumber {
  std::int64_t number = 0;
  std::optional<std::int64_t> total;
};

// Quick, since every rank may print every step.
std::optional<StepNumber> FindStepNumber(std::string_view message);
std::optional<std::int64_t> FindEpoch(std::string_view message);
bool MentionsLoss(std::string_view message);
bool MayBeNotFinite(std::string_view message);
// DeepSpeed's "step=5, skipped=0, lr=[...]".
bool IsEngineCount(std::string_view message);
// Whether the line is one of a training step at all, rather than of a checkpoint or an evaluation.
bool IsOfTrainingStep(std::string_view message);

// Loss, gradient norm, loss scale, throughput, batch size and the time that the line gives for a step. Fails
// on a line of Megatron's that was cut or damaged.
Result<StepDetail> ReadStepFigures(std::string_view message);

// One drawing of a tqdm bar.
struct ProgressBar {
  std::string_view title;
  std::int64_t done = 0;
  std::int64_t total = 0;
  Duration elapsed{};
  Duration each{};           // By its rate. Zero when it has none yet.
  std::string_view figures;  // What the trainer added after the rate.
  std::string_view rest;     // What follows the bar on its line.

  bool CountsTraining() const;
};
std::optional<ProgressBar> FindProgressBar(std::string_view message);

}  // namespace walkdown::inline formats
