#include "formats/job/step_lines.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/job/signature.h"
#include "formats/pattern.h"

/// @formats A job's log
/// - Steps are read from Megatron, NeMo, torchtitan, MaxText, Keras, Hugging Face and tqdm, and from lines
///   such as `step 5/40 loss 4.6 step_time 0.07s`. A step with no duration of its own lasts from one dated
///   line to the next.

namespace walkdown::inline formats {
namespace {

bool HasNotFinite(const StepDetail& step) {
  return step.loss == kNotFinite || step.gradient_norm == kNotFinite;
}

}  // namespace

bool StepLines::Counter::Advance(const StepNumber& step, std::optional<std::int64_t> its_epoch,
                                 bool restarts) {
  if (number && step.number <= *number) {
    // The last steps of an epoch are often not printed.
    const bool ran_out = total && 10 * *number >= 9 * *total && 2 * step.number < *number;
    if (its_epoch && epoch ? its_epoch > epoch : ran_out && !restarts) {
      earlier_epochs =
          std::min(earlier_epochs + std::max(total.value_or(0), *number + 1), std::int64_t{1} << 50U);
    } else if (!restarts || step.number == *number) {
      return false;
    } else if (its_epoch != epoch || !epoch) {
      earlier_epochs = 0;
    }
  } else if (its_epoch && its_epoch < epoch && !restarts) {
    return false;
  }
  number = step.number;
  total = step.total;
  epoch = its_epoch;
  told_not_finite = false;
  return true;
}

// A bar shows whole seconds, and a rate that tqdm smooths over the last few drawings. The rate gives the
// fraction of a second, and the seconds keep the sum right where a trainer smooths in another way.
Duration StepLines::BarClock::Advance(const ProgressBar& bar, std::int64_t steps) {
  // Below this, whole seconds are too coarse to correct anything.
  constexpr Duration kMeasurable = 2s;
  constexpr double kWeightOfNewest = 0.3;
  const Duration was = std::exchange(elapsed, bar.elapsed + 500ms);
  const double smoothed = Seconds(std::exchange(each, bar.each));
  if (steps == 0 || bar.elapsed - was < kMeasurable - 1s) return bar.each;
  // tqdm's first steps weigh more, since they have few before them.
  const double weight =
      kWeightOfNewest /
      (1 - std::pow(1 - kWeightOfNewest, static_cast<double>(bar.done) / static_cast<double>(steps)));
  const double newest = smoothed + (Seconds(bar.each) - smoothed) / weight;
  elapsed = std::clamp(was + FromSeconds(newest * static_cast<double>(steps)), bar.elapsed, bar.elapsed + 1s);
  return (elapsed - was) / steps;
}

void StepLines::Tell(const JobLine& line, StepDetail step) {
  if (step.number != last_told_) may_restart_ = false;
  last_told_ = step.number;
  ++told_;
  sink_.Add<StepDetail>(
      {step, sink_.Ref(WriterOf(line.prefix), line.number), line.prefix.When(), line.number});
}

// Evaluation interrupts training just as a checkpoint does.
bool StepLines::ReadPause(const JobLine& line) {
  static const Pattern kPause(
      R"((?:saving checkpoint|validation loss) at iteration\s+(\d+)|(?i:\bsav(?:ing|ed) (?:the |a |a full |model )?checkpoint)|\{'eval_loss')");
  const auto pause = Mentions(line.message, {"heckpoint", "validation loss", "eval_loss"})
                         ? kPause.Find(line.message)
                         : std::nullopt;
  if (!pause) return false;
  const int step =
      ParseInt((*pause)[1]).value_or(static_cast<int>(std::min<std::int64_t>(last_told_, 1 << 30U)));
  const bool saves = !(*pause)[0].contains("loss");
  const std::optional<std::pair<int, bool>> before = last_pause_;
  if (before && before->first == step && (before->second || !saves)) return true;
  last_pause_ = {step, saves};
  sink_.Add<EventDetail>(
      {{.kind = EventKind::kCheckpoint, .code = step, .text = std::string((*pause)[0]), .saves_state = saves},
       sink_.Ref(WriterOf(line.prefix), line.number),
       {},
       line.number});
  return true;
}

// Hugging Face's dictionary and DeepSpeed's overflow belong to the step that a bar shows, if there is one.
bool StepLines::ReadUnnumbered(const JobLine& line) {
  static const Pattern kOverflow(
      R"((?i)overflow.*(?:reducing (?:loss scale )?to|setting loss scale to:?) (\d[\d.]*))");
  StepDetail step;
  if (line.message.starts_with("{'loss'") || line.message.starts_with("{\"loss\"")) {
    step = ReadStepFigures(line.message).value_or(step);
  } else if (const auto overflow = Mentions(line.message, {"OVERFLOW", "verflow"})
                                       ? kOverflow.Find(line.message)
                                       : std::nullopt) {
    step = {.gradient_norm = kNotFinite, .loss_scale = ParseDouble((*overflow)[1])};
    if (std::exchange(last_overflow_, step.loss_scale) == step.loss_scale) return true;
  } else {
    return false;
  }
  step.counted = !bars_.number && !lines_.number;
  step.number = last_told_ + (step.counted ? 1 : 0);
  Tell(line, step);
  return true;
}

// DeepSpeed's own count has no figures, and begins with a step 0 at start-up. It serves until a trainer
// speaks.
bool StepLines::PassesOver(std::string_view message, const StepNumber& step) {
  if (IsEngineCount(message)) {
    if (step.number == 0 || bars_.number || (lines_.number && !lines_.of_engine)) return true;
    lines_.of_engine = true;
  } else if (lines_.of_engine && IsOfTrainingStep(message)) {
    lines_ = {};
  }
  return false;
}

bool StepLines::ReadBySiteRule(const JobLine& line) {
  const SiteSignatures* const site = SiteSignaturesInUse();
  const std::optional<SignatureMatch> match =
      site != nullptr && site->steps ? site->steps->Find(line.message) : std::nullopt;
  constexpr std::int64_t kLastStep = std::int64_t{1} << 40U;
  const std::optional<std::int64_t> number = match ? ParseInt64(match->Field("step")) : std::nullopt;
  if (!number || *number < 0 || *number > kLastStep) return false;
  StepDetail stated{.loss = ParseDouble(match->Field("loss"))};
  if (stated.loss && !std::isfinite(*stated.loss)) stated.loss = kNotFinite;
  const double seconds =
      ParseDouble(match->Field("seconds")).value_or(ParseDouble(match->Field("ms")).value_or(0) / 1e3);
  if (std::isfinite(seconds) && IsPossibleLength(FromSeconds(seconds)))
    stated.duration = FromSeconds(seconds);
  sink_.NoteRule(match->signature->rule, line.number);
  const std::optional<std::int64_t> total = ParseInt64(match->Field("total"));
  return ReadNumbered(line, {*number, total > 0 && total <= kLastStep ? total : std::nullopt}, stated)
      .value_or(true);
}

Result<bool> StepLines::ReadNumbered(const JobLine& line, const StepNumber& step,
                                     const std::optional<StepDetail>& stated) {
  if (PassesOver(line.message, step)) return true;
  const bool again = step.number == lines_.number;
  const std::optional<std::int64_t> epoch = FindEpoch(line.message);
  const bool same = again && epoch == lines_.epoch;
  if (same && !MayBeNotFinite(line.message)) last_repeat_ = line.number;
  if (same && (lines_.told_not_finite || last_repeat_ == line.number)) return true;
  if (!stated && !IsOfTrainingStep(line.message)) return false;
  const Counter before = lines_;
  const Stamp stamp = line.prefix.When();
  const std::optional<Time> time =
      stamp.base == ClockBase::kNone ? std::nullopt : std::optional(stamp.reading);
  // A job that was killed without a word starts again from its checkpoint, later.
  const bool later = time && before.time && *time > *before.time + 1min;
  if (!same && !lines_.Advance(step, epoch, may_restart_ || later)) return true;
  Result<StepDetail> figures = stated ? *stated : ReadStepFigures(line.message);
  if (!figures) {
    lines_ = before;
    figures.error().line = line.number;
  }
  TRY(figures);
  if (same && !HasNotFinite(*figures)) return true;
  lines_.told_not_finite = HasNotFinite(*figures);
  lines_.time = time;
  figures->number = lines_.earlier_epochs + step.number;
  figures->last = step.number == step.total && !epoch;
  const std::int64_t steps = figures->number - before.earlier_epochs - before.number.value_or(0);
  JobLine dated = line;
  if (time && before.time && !IsPossibleLength(std::chrono::abs(*time - *before.time))) {
    // Either date may be the damaged one.
    sink_.Report(line.number, "expected a date near that of the step before");
    lines_.time.reset();
    dated.prefix.time = {};
  } else if (figures->duration == 0s && time && before.time && time > before.time && steps > 0) {
    figures->duration = (*time - *before.time) / steps;
  }
  Tell(dated, *figures);
  return true;
}

bool StepLines::Repeats(std::string_view message) const {
  const std::optional<StepNumber> step = FindStepNumber(message);
  return step && step->number == lines_.number && (!lines_.epoch || FindEpoch(message) == lines_.epoch);
}

Result<bool> StepLines::Feed(const JobLine& line) {
  if (ReadBySiteRule(line) || ReadPause(line)) return true;
  if (!MentionsLoss(line.message) &&
      !Mentions(line.message, {"per iteration", "_time", "skipped=", "Iter #"}))
    return false;
  const std::optional<StepNumber> step =
      line.message.starts_with('{') && bars_.number ? std::nullopt : FindStepNumber(line.message);
  if (!step) return ReadUnnumbered(line);
  TRY_ASSIGN(const bool read, ReadNumbered(line, *step));
  return read || ReadUnnumbered(line);
}

void StepLines::Feed(const JobLine& line, const ProgressBar& bar) {
  // Step lines say more. A short bar beside an unfinished one is an evaluation's.
  const bool inner = bars_.total > bar.total && bars_.number < bars_.total;
  if (lines_.number || inner || bar.done == 0 || !bar.CountsTraining()) return;
  const std::int64_t before = bars_.number.value_or(0);
  const std::optional<std::int64_t> epoch = FindEpoch(bar.title);
  const bool again = bar.done == bars_.number && epoch == bars_.epoch;
  // Lightning draws a step's bar again once it has the loss.
  if (again ? bars_.told_not_finite || !MayBeNotFinite(bar.figures)
            : !bars_.Advance({bar.done, bar.total}, epoch, may_restart_))
    return;
  StepDetail step =
      MentionsLoss(bar.figures) ? ReadStepFigures(bar.figures).value_or(StepDetail{}) : StepDetail{};
  if (again && !HasNotFinite(step)) return;
  bars_.told_not_finite = HasNotFinite(step);
  step.number = bars_.earlier_epochs + bar.done;
  step.duration = bar_clock_.Advance(bar, before > 0 && bar.done > before ? bar.done - before : 0);
  if (!IsPossibleLength(step.duration)) step.duration = {};
  Tell(line, step);
}

}  // namespace walkdown::inline formats
