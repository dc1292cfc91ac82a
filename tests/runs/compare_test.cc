#include "runs/keeping.h"
#include "runs/run_report.h"
#include "support/files.h"
#include "support/runs.h"

namespace walkdown {
namespace {

using namespace condition;

class Comparing : public ::testing::Test, public RunHistory {
 protected:
  // "verdict", or "verdict cause".
  std::string Told() const {
    const Comparison comparison = Judge();
    return std::string(ToString(comparison.verdict)) +
           (comparison.causes.empty() ? "" : " " + comparison.causes.front().cause);
  }
  std::string ToldOf(double seconds, const std::map<std::string, double>& conditions) {
    AddHeldUp(seconds, conditions);
    const std::string told = Told();
    runs.pop_back();
    return told;
  }
  TestRun& AddFailed(const std::string& ending = "exit status 1") {
    TestRun& run = Add(100);
    run.state = RunState::kFailed;
    run.ending = ending;
    return run;
  }
};

TEST_F(Comparing, NeedsAHistoryOnLikeHardware) {
  AddUsual(2);
  Add(200);
  EXPECT_EQ(Told(), "inconclusive");
  Add(200).hardware["GPU"] = "A100";
  EXPECT_EQ(Told(), "not_comparable");
}

TEST_F(Comparing, AllowsForNoise) {
  AddUsual(20);
  EXPECT_EQ(ToldOf(104, {{kCpu, 104}}), "same");
  EXPECT_EQ(ToldOf(70, {{kCpu, 70}}), "same");
  EXPECT_EQ(ToldOf(110, {{kCpu, 110}}), "code");
  runs.clear();
  AddUsual(20, 100, 0.15);
  EXPECT_EQ(ToldOf(108, {{kCpu, 108}}), "same");
  EXPECT_EQ(ToldOf(120, {{kCpu, 120}}), "inconclusive");
}

TEST_F(Comparing, BlamesTheMachineOnlyForWhatOthersDid) {
  AddUsual(10);
  EXPECT_EQ(ToldOf(130, {{kCpuWait, 30}, {kOthersCpu, 130}}), "machine host.cpu");
  EXPECT_EQ(ToldOf(130, {{kSteal, 28}}), "machine host.cpu");
  EXPECT_EQ(ToldOf(130, {{kIoWait, 31}}), "machine storage.slow");
  EXPECT_EQ(ToldOf(130, {{kGpuClock, 1500}, {kGpuThermal, 0.9}}), "machine gpu.thermal");
  EXPECT_EQ(ToldOf(130, {{kNvlinkShare, 0.95}, {kOthersOnGpus, 1}}), "machine nvlink.saturated");

  EXPECT_EQ(ToldOf(110, {{kCpu, 110}, {kCoreLoop, 1.09}}), "machine host.cpu");
  EXPECT_EQ(ToldOf(110, {{kCpu, 110}, {kCoreLoop, 1.03}}), "code");

  // The same signs, where the code may have caused them.
  EXPECT_EQ(ToldOf(130, {{kCpuWait, 30}, {kOthersCpu, 0.1}}), "inconclusive host.cpu");
  EXPECT_EQ(ToldOf(130, {{kCpu, 130}, {kOthersCpu, 130}}), "inconclusive host.cpu");
  EXPECT_EQ(ToldOf(130, {{kGpuClock, 1500}}), "inconclusive gpu.power");
  EXPECT_EQ(ToldOf(130, {{kNvlinkShare, 0.95}}), "inconclusive nvlink.saturated");
  EXPECT_EQ(ToldOf(130, {{kIoWait, 31}, {kIoBytes, 31e9}}), "code");
  // Another's I/O, while this one computes.
  EXPECT_EQ(ToldOf(130, {{kCpu, 130}, {kIoWait, 90}}), "code");
}

TEST_F(Comparing, SeesThroughACoreThatDrifts) {
  for (int i = 0; i < 30; ++i) {
    const double core = 1 + 0.08 * std::sin(2.4 * i);
    Add(100 * core).conditions[kCoreLoop] = core;
  }

  EXPECT_EQ(ToldOf(104, {{kCpu, 104}, {kCoreLoop, 0.94}}), "code");
  EXPECT_EQ(ToldOf(106, {{kCpu, 106}, {kCoreLoop, 1.06}}), "same");
  EXPECT_EQ(ToldOf(130, {{kCpu, 130}, {kCoreLoop, 1.3}}), "machine host.cpu");
}

TEST_F(Comparing, DoesNotScaleATestThatItsCoreDoesNotSlow) {
  for (int i = 0; i < 30; ++i) Add(100 + std::cos(i)).conditions[kCoreLoop] = 1 + 0.08 * std::sin(2.4 * i);

  EXPECT_EQ(ToldOf(100, {{kCoreLoop, 0.8}}), "same");
}

TEST_F(Comparing, WantsASecondRunWhereSlowSpellsHavePassedBefore) {
  AddUsual(10);
  Add(112);
  AddUsual(10);
  EXPECT_EQ(ToldOf(150, {{kCpu, 150}}), "code");

  const std::string commit = Add(110).commit;
  EXPECT_EQ(Judge().verdict, RunVerdict::kInconclusive);
  EXPECT_TRUE(Judge().rerun);

  Add(110).commit = commit;
  EXPECT_EQ(Judge().verdict, RunVerdict::kCode);
  EXPECT_FALSE(Judge().rerun);
  EXPECT_EQ(Judge().first_bad, &runs[runs.size() - 2]);
}

TEST_F(Comparing, DoesNotBlameTheCodeForAMachineThatItCouldNotSee) {
  AddUsual(10);
  for (const char* const missing : {kCpuWait, kGpuUtilisation, kIoWait}) {
    AddHeldUp(130, {}).conditions.erase(missing);
    EXPECT_EQ(Told(), "inconclusive") << missing;
    runs.pop_back();
  }
}

TEST_F(Comparing, NamesANewDriverUnlessItHasDoneWell) {
  AddUsual(10);
  Add(130).environment["driver"] = "575";
  EXPECT_THAT(Judge().summary, HasSubstr("driver changed from 570 to 575"));
  EXPECT_EQ(Told(), "environment changed");
  runs[5].environment["driver"] = "575";
  EXPECT_EQ(Told(), "code");
}

TEST_F(Comparing, SparesACommitThatHasDoneWell) {
  AddUsual(10);
  Add(130).commit = "c4";
  EXPECT_EQ(Told(), "inconclusive");
}

TEST_F(Comparing, HoldsARunAgainstAnImprovementAndNotAgainstABadMachine) {
  AddUsual(20, 150);
  AddUsual(6);
  for (int i = 0; i < 2; ++i) AddHeldUp(400, {{kCpuWait, 300}, {kOthersCpu, 400}});
  Add(120);
  EXPECT_EQ(Told(), "code");
  EXPECT_EQ(Judge().first_bad, &runs.back());
}

TEST_F(Comparing, JudgesItsOwnFiguresInTheirDirectionAndNamesTheSpan) {
  AddUsual(10);
  for (TestRun& run : runs) {
    run.figures = {{"tokens", {run.seconds, "1/s", true}}, {"loss", {1}}};
    run.spans = {{"load", 20}, {"train", 80}};
  }
  TestRun& run = Add(125);
  run.figures = {{"tokens", {125, "1/s", true}}, {"loss", {9}}};
  run.spans = {{"load", 44}, {"train", 81}};
  EXPECT_EQ(Told(), "same");
  run.figures["tokens"].value = 80;
  EXPECT_THAT(Judge().summary, StartsWith("t is 20% worse in tokens since commit c10"));
  EXPECT_EQ(Judge().span.value().name, "load");
}

TEST_F(Comparing, AFailureIsNeverTheSameAndNeverPasses) {
  AddUsual(10);
  AddFailed();
  EXPECT_EQ(Told(), "code");
  AddFailed("signal 15");
  EXPECT_EQ(Told(), "inconclusive");
  AddUsual(2);
  AddFailed();
  EXPECT_THAT(Judge().summary, HasSubstr("now and then"));
  EXPECT_THAT(ComparisonJunit({Judge()}), HasSubstr(R"(failures="1")"));
  runs.back().state = RunState::kUnfinished;
  EXPECT_THAT(ComparisonJunit({Judge()}), HasSubstr(R"(failures="1")"));
}

TEST_F(Comparing, FindsTheGpuOnWhichTestsFailAndNotOneThatRetriedABrokenCommit) {
  for (int i = 0; i < 23; ++i) Add(100).gpus = {fmt::format("GPU-{}", i % 7)};
  for (int i = 0; i < 3; ++i) AddFailed().gpus = {"GPU-7"};
  EXPECT_EQ(Told(), "machine flaky_gpu");
  EXPECT_THAT(Judge().summary, HasSubstr("3 of 3 runs failed or hung on GPU-7 in h, against 0 of 23"));
  for (TestRun& run : std::span(runs).last(3)) run.commit = "broken";
  EXPECT_EQ(Told(), "code");
}

TEST_F(Comparing, TheEnginesFindingOnItsOwnGpuClearsTheCode) {
  AddUsual(10);
  AddFailed().gpus = {"GPU-1"};
  const auto verdict_with = [&](const std::string& part) {
    const Verdict diagnosis{.findings = {{.role = Role::kRootCause,
                                          .cause = "gpu.lost"_cause,
                                          .part = part,
                                          .confidence = Confidence::kLikely}}};
    return Compare(runs.back(), runs, &diagnosis).verdict;
  };
  EXPECT_EQ(verdict_with("gpu/GPU-1"), RunVerdict::kMachine);
  EXPECT_EQ(verdict_with("gpu/GPU-2"), RunVerdict::kCode);
}

TEST_F(Comparing, ItsReportsKeepTextAsText) {
  AddUsual(10);
  Add(130).commit_url = "https://example.com/a)b";
  for (TestRun& run : runs) run.test = "<b>`x`\x1b[2J";
  EXPECT_THAT(ComparisonText({Judge()}, false), Not(HasSubstr("\x1b")));
  EXPECT_THAT(ComparisonMarkdown({Judge()}),
              AllOf(HasSubstr("`` <b>`x`\\x1b[2J is"), HasSubstr("](https://example.com/a%29b)")));
  EXPECT_THAT(ComparisonJunit({Judge()}), AllOf(HasSubstr("&lt;b"), Not(HasSubstr("<b>"))));
}

TEST_F(Comparing, SlosHaveBudgetsAndOffendersAndAreUnknownWithoutData) {
  AddUsual(18);
  for (TestRun& run : runs) run.conditions[NvlinkAbove(18)] = 30;
  AddHeldUp(300, {{kGpuUtilisation, 0.3}, {kIoWait, 200}, {NvlinkAbove(18), 31}});
  AddHeldUp(300, {{kGpuUtilisation, 0.3}, {kCpu, 300}});
  const auto told = [&](const SloSettings& settings) {
    std::vector<std::string> states;
    for (const Slo& slo : JudgeSlos(runs, settings, runs.back().start))
      states.push_back(fmt::format("{} {}/{} {}", slo.State(), slo.offenders.size(), slo.measured,
                                   slo.offenders.empty() ? "" : slo.offenders[0].first->id));
    return states;
  };
  EXPECT_THAT(told({}), ElementsAre("missed 1/19 r18", "met 1/17 r18", "unknown 0/0 "));
  runs.back().conditions[kReadP99] = 0.03;
  EXPECT_THAT(told({.nvlink_for = 40s, .stall_budget = 0.01}),
              ElementsAre("met 0/19 ", "missed 1/17 r18", "missed 1/1 r19"));
}

TEST_F(Comparing, ProfilesAreKeptAtALimitedRate) {
  int kept = 0;
  const auto offer = [&](TestRun& run) {
    if (!KeepsProfile(run, runs)) return;
    run.files.insert(run_file::kProfile);
    ++kept;
  };
  for (int i = 0; i < 30; ++i) offer(Add(100));
  EXPECT_EQ(std::exchange(kept, 0), 3);
  for (int i = 0; i < 30; ++i) {
    AddFailed().start = runs[29].start + (i + 1) * 1min;
    offer(runs.back());
  }
  EXPECT_EQ(kept, 6);
}

}  // namespace
}  // namespace walkdown
