#include "runs/compare/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/catalogue.h"
#include "diagnose/fact.h"
#include "runs/compare/reruns.h"

namespace walkdown::inline runs {
namespace {

// The code is blamed only when the machine may account for less of the loss than this.
constexpr double kLittleOfIt = 0.25;
// In a history so noisy that it hides a change this large, a run that is this much worse is not called the
// same.
constexpr double kUnmistakable = 0.1;

std::optional<GrownSpan> SpanThatGrew(const TestRun& run, const Runs& baseline) {
  std::optional<GrownSpan> grown;
  double most = kLittleOfIt * (run.seconds - UsualSeconds(baseline));
  for (const auto& [name, seconds] : run.spans) {
    std::vector<double> before;
    for (const TestRun* const earlier : baseline) {
      if (!earlier->spans.empty())
        before.push_back(earlier->spans.contains(name) ? earlier->spans.at(name) : 0);
    }
    const std::optional<double> usual = Median(before);
    if (!usual || seconds - *usual <= std::max(most, 0.0)) continue;
    most = seconds - *usual;
    grown = {name, *usual, seconds};
  }
  return grown;
}

class Judge {
 public:
  Judge(const TestRun& run, std::span<const TestRun> all, const CompareOptions& options)
      : run_(run),
        all_(all),
        options_(options),
        history_(HistoryOf(run, all, options.branch)),
        out_{.run = &run, .notes = run.notes} {}

  Comparison Take(const Verdict* diagnosis) {
    if (run_.state == RunState::kPassed) JudgeFigures();
    out_.baseline = out_.figures.empty() ? history_ : out_.figures.front().baseline;
    const auto profiled = [](const TestRun* run) {
      return !run->anomalous && run->files.contains(run_file::kProfile);
    };
    if (const auto good = std::find_if(history_.rbegin(), history_.rend(), profiled); good != history_.rend())
      out_.good_profile = *good;
    out_.flaky_gpus = FindFlakyGpus(all_);
    if (diagnosis != nullptr) AddFindings(*diagnosis);
    if (run_.state != RunState::kPassed) {
      ExplainFailure();
    } else if (out_.figures.empty()) {
      ExplainLackOfHistory();
    } else if (out_.Slower()) {
      ExplainSlowness();
    } else {
      ExplainSameness();
    }
    return std::move(out_);
  }

 private:
  void Conclude(RunVerdict verdict, const std::string& what, const std::string& why) {
    out_.verdict = verdict;
    out_.summary = fmt::format("{} {}: {}.", run_.test, what, why);
  }
  void Append(const std::vector<RunCause>& causes) {
    out_.causes.insert(out_.causes.end(), causes.begin(), causes.end());
  }
  const RunCause* First(Blame blame) const {
    const auto found = std::ranges::find(out_.causes, blame, &RunCause::blame);
    return found == out_.causes.end() ? nullptr : &*found;
  }

  void JudgeFigures() {
    const std::map<std::string, TestFigure> judged = JudgedFigures(run_);
    const Runs history = LongHistoryOf(run_, all_, options_.branch);
    for (const auto& [name, figure] : judged) {
      if (auto judgement = JudgeFigure(name, run_, history, judged.size(), options_.least_change))
        out_.figures.push_back(std::move(*judgement));
    }
    std::ranges::stable_sort(out_.figures, std::greater(),
                             [](const FigureJudgement& one) { return std::pair(one.regressed, one.worse); });
    const auto undirected =
        std::ranges::count_if(run_.figures, [](const auto& one) { return !one.second.higher_is_better; });
    if (undirected > 0)
      out_.notes.push_back(fmt::format("Not judged, for lack of higher_is_better: {}.",
                                       Count(static_cast<std::size_t>(undirected), "figure")));
    if (!out_.figures.empty() && out_.figures.size() < judged.size())
      out_.notes.push_back(fmt::format("Not judged, for lack of history: {}.",
                                       Count(judged.size() - out_.figures.size(), "figure")));
  }

  // The engine sees what a part reports of itself. A slow stretch within a run may be the test's own phase,
  // so what only slows is left to the comparison with other runs.
  void AddFindings(const Verdict& diagnosis) {
    for (const Finding& finding : diagnosis.findings) {
      const bool by_history = finding.cause == "gpu.thermal"_cause || finding.cause == "gpu.power"_cause ||
                              finding.cause == "host.cpu"_cause || finding.cause == "storage.slow"_cause;
      if (by_history || CatalogueInUse()[finding.cause].drain == Drain::kNever) {
        if (!by_history) out_.notes.push_back(fmt::format("Also seen: {}.", finding.headline));
        continue;
      }
      const bool of_others =
          finding.part.starts_with("gpu/GPU-") && !run_.gpus.contains(finding.part.substr(4));
      const bool sure =
          finding.role == Role::kRootCause && finding.confidence != Confidence::kPossible && !of_others;
      out_.causes.push_back({sure ? Blame::kMachine : Blame::kDoubt, std::string(finding.cause.name()),
                             finding.part, finding.headline, of_others ? 0.0 : 1e3});
    }
  }

  // After the machine has been cleared.
  void BlameSoftware(const std::string& what) {
    if (const RunCause* const change = First(Blame::kEnvironment)) {
      Conclude(RunVerdict::kEnvironment, what, change->text);
      if (!run_.commit.empty() && !WasGoodBefore(run_, out_.baseline))
        out_.notes.emplace_back("The commit is new too. Run the last good one here to tell the two apart.");
    } else if (const std::vector<std::string> missing = Unmeasured(run_, out_.baseline); !missing.empty()) {
      Conclude(RunVerdict::kInconclusive, what,
               fmt::format("the machine cannot be ruled out without {}", Join(missing, " and ")));
    } else if (WasGoodBefore(run_, out_.baseline)) {
      Conclude(RunVerdict::kInconclusive, what,
               "this commit has done well before, and the machine shows no cause");
    } else {
      const TestRun& first = out_.first_bad == nullptr ? run_ : *out_.first_bad;
      Conclude(
          RunVerdict::kCode,
          first.commit.empty() ? what : fmt::format("{} since commit {}", what, first.commit.substr(0, 12)),
          "the machine and its software are as before");
    }
  }

  // Those that only fixed work shows. True when a reference load was slow.
  bool AddNeighbours(const Reruns& reruns) {
    if (reruns.slow != nullptr && EnvironmentChanges(run_, out_.baseline).empty())
      out_.causes.push_back(
          {Blame::kMachine, "rerun", "host/" + run_.host,
           fmt::format("commit {}, which has done well before, was {} worse on this host too",
                       reruns.slow->commit.substr(0, 12),
                       Percent(out_.figures.front().InOwnTerms(reruns.worse))),
           reruns.worse});
    std::optional<RunCause> load = SlowReferenceLoad(run_, out_.baseline);
    if (!load) return false;
    if (WasGoodBefore(run_, out_.baseline) && EnvironmentChanges(run_, out_.baseline).empty())
      load->blame = Blame::kMachine;
    out_.causes.push_back(std::move(*load));
    return true;
  }

  void ExplainSlowness() {
    const FigureJudgement& worst = out_.figures.front();
    const std::string what =
        worst.name == kWallTime
            ? fmt::format("is {} slower", Percent(worst.worse))
            : fmt::format("is {} worse in {}", Percent(worst.InOwnTerms(worst.worse)), worst.name);
    if (run_.accepted) {
      Conclude(RunVerdict::kSame, what, "that was accepted, and later runs are compared with it");
      return;
    }
    const Reruns reruns = FindReruns(run_, all_, worst);
    const bool neighbour = AddNeighbours(reruns);
    bool core_matters = false;
    Append(MachineCauses(run_, out_.baseline));
    Append(EnvironmentChanges(run_, out_.baseline));
    // It counts when the run would not have been called slower without it.
    if (const std::optional<RunCause> core = SlowCore(run_, out_.baseline);
        core && !worst.at_like_speed && (1 + worst.worse) / (1 + core->slowdown) - 1 <= worst.noticeable) {
      out_.causes.push_back(*core);
      core_matters = true;
    }
    if (reruns.quick != nullptr) {
      std::erase_if(out_.causes, [](const RunCause& cause) { return cause.blame == Blame::kDoubt; });
      out_.notes.push_back(fmt::format("Commit {} did well on this host between two slow runs of this one.",
                                       reruns.quick->commit.substr(0, 12)));
    }
    std::ranges::stable_sort(out_.causes, {}, &RunCause::blame);
    out_.span = SpanThatGrew(run_, out_.baseline);
    // A figure may be of a small part of the run, which then lost less than the figure did.
    const double loss = std::clamp(run_.seconds / UsualSeconds(out_.baseline) - 1, 0.0, worst.worse);
    const double by_machine = SlowdownBy(out_.causes, Blame::kMachine);
    if (by_machine > 0 && by_machine >= kMostOfIt * loss) {
      Conclude(RunVerdict::kMachine, what, out_.causes.front().text);
      return;
    }
    if (const double doubtful = by_machine + SlowdownBy(out_.causes, Blame::kDoubt);
        doubtful > kLittleOfIt * loss || core_matters) {
      const RunCause* const cause = First(by_machine > 0 || core_matters ? Blame::kMachine : Blame::kDoubt);
      Conclude(RunVerdict::kInconclusive, what,
               "the machine may account for some of that, since " + cause->text);
      out_.rerun = neighbour;
      if (const std::string& good = out_.baseline.back()->commit; !good.empty() && good != run_.commit)
        out_.notes.push_back(fmt::format("To tell, run commit {} on this host, and then this commit again.",
                                         good.substr(0, 12)));
      return;
    }
    std::erase_if(out_.causes, [&](const RunCause& cause) {
      if (cause.blame != Blame::kEnvironment)
        out_.notes.push_back(fmt::format("Too little to explain it: {}.", cause.text));
      return cause.blame != Blame::kEnvironment;
    });
    if (worst.at_like_speed)
      out_.notes.emplace_back("Its history was scaled to the speed of this run's core.");
    // A virtual machine's neighbours slow it now and then, and leave no trace but that.
    if (worst.spells > 0 && worst.since.empty() && reruns.quick == nullptr &&
        First(Blame::kEnvironment) == nullptr) {
      out_.rerun = true;
      Conclude(RunVerdict::kInconclusive, what,
               fmt::format("it has been slow in {} before and got better again, so run it once more",
                           Count(worst.spells, "run")));
      return;
    }
    out_.first_bad = worst.since.empty() ? &run_ : worst.since.front();
    out_.last_good = worst.baseline.back();
    BlameSoftware(what);
    out_.notes.push_back(
        fmt::format("If this is intended, accept it with `walkdown compare --run {} --accept`.", run_.id));
  }

  void ExplainFailure() {
    const std::string what = run_.state == RunState::kFailed
                                 ? fmt::format("failed with {}", run_.ending)
                                 : fmt::format("did not finish, and was last seen after {}",
                                               FormatDuration(FromSeconds(run_.seconds)));
    for (const FlakyGpu& gpu : out_.flaky_gpus) {
      if (run_.gpus.contains(gpu.uuid))
        out_.causes.push_back({Blame::kMachine, "flaky_gpu", "gpu/" + gpu.uuid, ToString(gpu)});
    }
    // Slowness explains a timeout, and no other failure.
    for (RunCause cause : MachineCauses(run_, out_.baseline)) {
      if (run_.seconds <= UsualSeconds(out_.baseline) || run_.ending.starts_with("exit") ||
          cause.slowdown < kMostOfIt)
        cause.blame = Blame::kDoubt;
      out_.causes.push_back(std::move(cause));
    }
    Append(EnvironmentChanges(run_, out_.baseline));
    std::ranges::stable_sort(out_.causes, {}, &RunCause::blame);
    if (const RunCause* const cause = First(Blame::kMachine)) {
      Conclude(RunVerdict::kMachine, what, cause->text);
    } else if (run_.state == RunState::kUnfinished ||
               (run_.ending.starts_with("signal") && IsStop(run_.ending))) {
      Conclude(RunVerdict::kInconclusive, what, "something stopped it, and the machine shows no cause");
    } else if (history_.size() < kFewestRuns) {
      Conclude(RunVerdict::kInconclusive, what, "too few runs have passed on like hardware to say why");
    } else if (!FindFirstFailure()) {
      Conclude(RunVerdict::kInconclusive, what, "it has also failed now and then between passes");
    } else {
      BlameSoftware(what);
    }
  }

  // SIGHUP, SIGINT, SIGKILL and SIGTERM come from a timeout, a cancellation or a pre-emption.
  static bool IsStop(std::string_view ending) {
    return std::ranges::count(std::array{"1", "2", "9", "15"}, After(ending, " ")) > 0;
  }

  // False for a test that has failed and passed again in its recent past.
  bool FindFirstFailure() {
    constexpr std::size_t kRecentPasses = 10;
    out_.last_good = history_.back();
    out_.first_bad = &run_;
    const Time recent = history_[history_.size() - std::min(history_.size(), kRecentPasses)]->start;
    for (const TestRun& other : all_) {
      if (other.test != run_.test || other.state != RunState::kFailed || other.start < recent ||
          other.start >= out_.first_bad->start)
        continue;
      if (!options_.branch.empty() && other.branch != options_.branch) continue;
      if (other.start < out_.last_good->start) {
        out_.first_bad = out_.last_good = nullptr;
        return false;
      }
      out_.first_bad = &other;
    }
    return true;
  }

  void ExplainLackOfHistory() {
    const auto other = std::ranges::find_if(all_, [&](const TestRun& one) {
      return one.test == run_.test && one.state == RunState::kPassed && one.start < run_.start &&
             one.hardware != run_.hardware;
    });
    if (other == all_.end()) {
      Conclude(
          RunVerdict::kInconclusive, "cannot be judged yet",
          fmt::format("that takes {} passed runs with its figures on like hardware, and there are {}",
                      kFewestRuns, history_.size() < kFewestRuns ? std::to_string(history_.size()) : "none"));
      return;
    }
    const auto told = [](const TestRun& run) {
      std::vector<std::string> parts;
      for (const auto& [name, value] : run.hardware) parts.push_back(fmt::format("{} {}", name, value));
      return Join(parts, ", ");
    };
    Conclude(RunVerdict::kNotComparable, "has its history on other hardware",
             fmt::format("this has {}, and that had {}", told(run_), told(*other)));
  }

  void ExplainSameness() {
    const FigureJudgement& worst = out_.figures.front();
    const std::string change = fmt::format(
        "{} is {} {} than in its last {}", worst.name, Percent(std::abs(worst.InOwnTerms(worst.worse))),
        worst.worse > 0 ? "worse" : "better", Count(worst.baseline.size(), "run"));
    const double resolved = worst.figure.resolution / worst.usual;
    if (worst.worse > std::max({kUnmistakable, options_.least_change, resolved})) {
      Append(MachineCauses(run_, out_.baseline));
      Conclude(RunVerdict::kInconclusive, "may be slower",
               fmt::format("{}, which vary by {}", change, Percent(worst.InOwnTerms(worst.noticeable))));
    } else {
      Conclude(RunVerdict::kSame, "is no slower",
               fmt::format("{}, and {} would count", change, Percent(worst.noticeable)));
    }
  }

  const TestRun& run_;
  std::span<const TestRun> all_;
  const CompareOptions& options_;
  Runs history_;
  Comparison out_;
};

}  // namespace

std::string_view ToString(RunVerdict verdict) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"same", "code", "machine", "environment", "not_comparable", "inconclusive"});
  return kNames.at(static_cast<std::size_t>(verdict));
}

Comparison Compare(const TestRun& run, std::span<const TestRun> all, const Verdict* diagnosis,
                   const CompareOptions& options) {
  return Judge(run, all, options).Take(diagnosis);
}

}  // namespace walkdown::inline runs
