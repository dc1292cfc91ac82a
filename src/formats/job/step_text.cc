// The step lines of trainers:
//
//     iteration 36801/ 500000 | elapsed time per iteration (ms): 5073.4 | lm loss: 2.1E+00 |    Megatron
//     step: 10  loss: 8.1  grad_norm: 1.93  tps: 5,123  tflops: 297.4  mfu: 30.07%              torchtitan
//     iteration 5/99 | global_step: 5 | reduced_train_loss: 11 | train_step_timing in s: 1.2    NeMo
//     completed step: 5, seconds: 1.2, TFLOP/s/device: 100.1, loss: 2.3                         MaxText
//     Epoch: [3][100/5005] Time 0.31 (0.33) Loss 2.3 (2.4)                                      torchvision
//     10/500 [>.....] - ETA: 9s - loss: 0.3                                                     Keras
//     Epoch 0:  50%|#####     | 20/40 [00:01<00:01, 10.54it/s, train_loss=3.75]                 tqdm
#include "formats/job/step_text.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/parser.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

constexpr std::size_t kLongestCount = 12;

std::optional<std::int64_t> TakeCount(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<std::int64_t> count =
      digits > kLongestCount ? std::nullopt : ParseInt64(text.substr(0, digits));
  text.remove_prefix(digits);
  return count;
}

void SkipAny(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// "5", "5/40" or "5/ 40", and not the start of "0.07".
std::optional<StepNumber> StepNumberAt(std::string_view text) {
  const std::optional<std::int64_t> number = TakeCount(text);
  if (!number || (text.size() > 1 && text[0] == '.' && IsDigit(text[1])) ||
      (!text.empty() && IsLetter(text[0])))
    return std::nullopt;
  SkipAny(text, " ");
  if (!text.starts_with('/')) return StepNumber{*number};
  SkipAny(text, "/ ");
  return StepNumber{*number, TakeCount(text)};
}

// The number after a word that starts with `first` in either case, and goes on with `others`.
std::optional<StepNumber> NumberAfterWord(std::string_view message, char first, std::string_view others) {
  for (std::size_t at = message.find(others, 1); at != std::string_view::npos;
       at = message.find(others, at + 1)) {
    if ((message[at - 1] | ' ') != first || (at > 1 && IsLetter(message[at - 2]))) continue;
    // "total_steps: 100" and "time per step: 5" count something else.
    const std::string_view before = message.substr(0, at - 1);
    if ((before.ends_with('_') && !before.ends_with("global_") && !before.ends_with("num_")) ||
        before.ends_with("per ") || before.ends_with('/'))
      continue;
    std::string_view rest = message.substr(at + others.size());
    if (rest.starts_with("ation")) rest.remove_prefix(5);
    if (rest.starts_with('s')) rest.remove_prefix(1);
    if (rest.starts_with("(train)")) rest.remove_prefix(7);
    SkipAny(rest, "'\" :=[(#");
    if (const std::optional<StepNumber> step = StepNumberAt(rest)) return step;
  }
  return std::nullopt;
}

// Infinite for "nan" and "inf".
std::optional<double> FigureIn(const Pattern& pattern, std::string_view message) {
  const auto found = pattern.Find(message);
  if (!found) return std::nullopt;
  if (IsLetter((*found)[1].back())) return HUGE_VAL;
  std::string digits((*found)[1]);
  std::erase(digits, ',');
  const std::optional<double> figure = ParseDouble(digits);
  return figure && std::isfinite(*figure) ? figure : std::nullopt;
}

Result<Duration> StepTimeIn(std::string_view message) {
  // The bar after the number shows that the line was not cut inside it.
  static const Pattern kMegatron(R"(elapsed time per iteration \((ms|s)\):\s*([\d.eE+-]+)\s*\|)");
  static const Pattern kNamed(
      R"((?i)(?:(?:step|iter|batch)[_ ]?time|step_timing in s|\bseconds|\bdt|time per (?:step|iter\w*))\W{0,4}?\s*(\d+\.?\d*) ?(ms)?|\btime\W+(\d+\.?\d*)(?:(ms)| +\(| +data))");
  static const Pattern kKeras(R"((\d+)(ms|s)/step)");
  double seconds = 0;
  if (const std::size_t at = message.find("elapsed time per iteration"); at != std::string_view::npos) {
    const auto elapsed = kMegatron.Find(message.substr(at));
    if (elapsed) seconds = ParseDouble((*elapsed)[2]).value_or(0) / ((*elapsed)[1] == "ms" ? 1e3 : 1);
    if (seconds < 1e-6 || !IsPossibleLength(FromSeconds(seconds)))
      return Line().Malformed(message.substr(at), "'elapsed time per iteration (ms): n |'");
  } else if (const auto named = kNamed.Find(message)) {
    const std::size_t group = (*named)[1].empty() ? 3 : 1;
    seconds = ParseDouble((*named)[group]).value_or(0) / ((*named)[group + 1].empty() ? 1 : 1e3);
  } else if (const auto keras = kKeras.Find(message)) {
    seconds = ParseDouble((*keras)[1]).value_or(0) / ((*keras)[2] == "ms" ? 1e3 : 1);
  }
  return IsPossibleLength(FromSeconds(seconds)) ? FromSeconds(seconds) : Duration();
}

// "1:02:03" or "02:03".
Duration ClockLength(std::string_view text) {
  double seconds = 0;
  for (const std::string_view part : Split(text, ':')) seconds = 60 * seconds + ParseDouble(part).value_or(0);
  return FromSeconds(seconds);
}

}  // namespace

std::optional<StepNumber> FindStepNumber(std::string_view message) {
  for (const std::string_view word : {"step", "iter", "update", "batch"}) {
    if (const std::optional<StepNumber> step = NumberAfterWord(message, word.front(), word.substr(1)))
      return step;
  }
  // Keras starts with the count, and others put it in brackets after the epoch.
  if (message.contains("- loss:")) return StepNumberAt(message);
  for (std::string_view rest = After(After(message, "poch"), "["); !rest.empty(); rest = After(rest, "[")) {
    SkipAny(rest, " ");
    if (const std::optional<StepNumber> step = StepNumberAt(rest); step && step->total) return step;
  }
  return std::nullopt;
}

std::optional<std::int64_t> FindEpoch(std::string_view message) {
  const std::optional<StepNumber> epoch = NumberAfterWord(message, 'e', "poch");
  return epoch ? std::optional(epoch->number) : std::nullopt;
}

bool MentionsLoss(std::string_view message) { return Mentions(message, {"loss", "Loss"}); }

bool MayBeNotFinite(std::string_view message) { return Mentions(message, {"nan", "NaN", "inf", "Inf"}); }

bool IsEngineCount(std::string_view message) { return message.contains(", skipped="); }

bool IsOfTrainingStep(std::string_view message) {
  static const Pattern kOther(
      R"((?i)^\W*(?:val|eval|test|sav|load|resum|namespace|epoch\((?:val|test))|validation loss at|'eval_loss')");
  static const Pattern kFigure(
      R"((?i)loss[\w/]*\W{1,5}(?:tensor\()?(?:\d|nan|inf)|elapsed time per iteration|(?:step|iter)_time\W+\d|step=\d+, skipped=|^Iter #\d+: .*/sec)");
  return kFigure.Find(message) && !kOther.Find(message);
}

Result<StepDetail> ReadStepFigures(std::string_view message) {
  // The first loss of a line is the one that is trained on.
  static const Pattern kLoss(
      R"((?i)(?:^|[^\w/]|(?:train|total|lm|training|avg)[_/])loss(?:_step|/train)?['"]?(?: ?[:=] *| +)['"]?(?:tensor\()?(-?(?:nan|inf)\b|-?\d[\d.]*(?:e[+-]?\d+)?))");
  static const Pattern kNorm(
      R"((?i)g(?:rad)?[ _]?norm['"]?[:= ]+['"]?(?:tensor\()?(nan|inf|\d[\d.]*(?:e[+-]?\d+)?))");
  static const Pattern kScale(R"((?i)loss[ _]scale['"]?[:= ]+(\d[\d.]*))");
  static const Pattern kPercent(R"((?i)mfu:?\s*([\d.]+)%)");
  static const Pattern kTflops(R"((?i)(?:TFLOP/s/(?:GPU\)|device)|tflops):\s*(\d(?:,?\d)*(?:\.\d+)?))");
  static const Pattern kBatch(R"(global batch size:\s*(\d{1,9})\s*\|)");
  StepDetail step{.loss = FigureIn(kLoss, message),
                  .gradient_norm = FigureIn(kNorm, message),
                  .loss_scale = FigureIn(kScale, message),
                  .tflops = FigureIn(kTflops, message)};
  TRY_ASSIGN(step.duration, StepTimeIn(message));
  if (const std::optional<double> percent = FigureIn(kPercent, message)) step.mfu = *percent / 100;
  if (const auto batch = kBatch.Find(message)) step.batch_size = ParseInt((*batch)[1]);
  for (std::optional<double>* const figure : {&step.loss, &step.gradient_norm}) {
    if (*figure && std::isinf(**figure)) *figure = kNotFinite;
  }
  return step;
}

bool ProgressBar::CountsTraining() const {
  static const Pattern kTraining(R"((?i)^$|epoch|train|step|iter|loss)");
  static const Pattern kOther(R"((?i)val|test|predict|sanity|load|generat|map|token|split|captur)");
  return kTraining.Find(title) && !kOther.Find(title);
}

std::optional<ProgressBar> FindProgressBar(std::string_view message) {
  static const Pattern kCounts(
      R"(^\| *(\d{1,12})/(\d{1,12}) \[([\d:]+)<[\d:?]+, *(?:([\d.]+)|\?) ?(s/)?(?:it|batch|step)\w*(?:/s)?,?([^\]]*)\]?)");
  const std::size_t start = message.find("%|");
  const std::size_t end = start == std::string_view::npos ? start : message.find('|', start + 2);
  const auto counts = end == std::string_view::npos ? std::nullopt : kCounts.Find(message.substr(end));
  if (!counts) return std::nullopt;
  const std::string_view title = message.substr(0, start);
  const double rate = ParseDouble((*counts)[4]).value_or(0);
  const double seconds = (*counts)[5].empty() && rate > 0 ? 1 / rate : rate;
  return ProgressBar{.title = Trim(title.substr(0, title.find_last_not_of("0123456789") + 1)),
                     .done = ParseInt64((*counts)[1]).value_or(0),
                     .total = ParseInt64((*counts)[2]).value_or(0),
                     .elapsed = ClockLength((*counts)[3]),
                     .each = FromSeconds(seconds),
                     .figures = (*counts)[6],
                     .rest = Rest(message, (*counts)[0])};
}

}  // namespace walkdown::inline formats
