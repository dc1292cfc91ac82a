// How long a regression lasts, and how a neighbour is told from one.
#include "model/catalogue/latency_bucket.h"
#include "runs/compare/slos.h"
#include "runs/record/device_account.h"
#include "support/command_line.h"
#include "support/runs.h"

namespace walkdown {
namespace {

using namespace condition;

class Regressing : public CommandLine, public RunHistory {
 protected:
  // "verdict", or "code LAST_GOOD..FIRST_BAD".
  std::string Told() const {
    const Comparison comparison = Judge();
    if (comparison.verdict != RunVerdict::kCode) return std::string(ToString(comparison.verdict));
    return fmt::format("code {}..{}", comparison.last_good->commit, comparison.first_bad->commit);
  }
  std::string ToldOf(double seconds) {
    Add(seconds);
    const std::string told = Told();
    runs.pop_back();
    return told;
  }
  void AddQuiet(int count) {
    AddUsual(count);
    for (TestRun& run : runs) {
      for (const char* const load : {kSharedCoreLoad, kMemoryLoad, kCacheLoad})
        run.conditions[load] = run.seconds / 100;
    }
  }
  void AddCommit(const std::string& commit, double seconds, double cache_load = 1) {
    TestRun& run = Add(seconds);
    run.commit = commit;
    run.conditions[kCacheLoad] = cache_load;
  }
};

TEST_F(Regressing, StaysOneHoweverManyRunsFollow) {
  for (const int good : {3, 4, 15, 140}) {
    runs.clear();
    AddUsual(good, 100, 0.003);
    for (int since = 1; since <= 130; ++since) {
      AddUsual(1, 120);
      if (since > 25 && since % 26 != 0) continue;
      ASSERT_EQ(Told(), fmt::format("code c{}..c{}", good - 1, good)) << good << " good, and slow " << since;
    }
  }
}

TEST_F(Regressing, OutlastsTheLongestHistoryAndWhatAServerSendsOfIt) {
  AddUsual(15);
  AddUsual(1500, 120);
  for (TestRun& run : std::span(runs).subspan(15)) run.anomalous = true;
  EXPECT_EQ(Told(), "code c14..c15");
  EXPECT_THAT(NeededForHistory(runs, "t"), IsSupersetOf({&runs[14], &runs[15], &runs.back()}));
}

TEST_F(Regressing, EndsWithItsFixAndNotWithHalfOfOne) {
  AddUsual(15);
  AddUsual(40, 130);
  AddUsual(40, 115);
  EXPECT_EQ(Told(), "code c14..c15");
  AddUsual(1);
  EXPECT_EQ(Told(), "same");
  AddUsual(14);
  EXPECT_EQ(ToldOf(115), "code c109..c110");
}

TEST_F(Regressing, AnAcceptedLevelIsTheBaselineFromTheNextRunOn) {
  for (const int slow : {1, 2, 40}) {
    runs.clear();
    AddUsual(15);
    AddUsual(slow, 120);
    runs.back().accepted = true;
    EXPECT_EQ(Told(), "same") << slow;
    for (int since = 0; since < 40; ++since) {
      ASSERT_EQ(ToldOf(121), "same") << slow << " " << since;
      ASSERT_EQ(ToldOf(135), fmt::format("code c{}..c{}", runs.size() - 1, runs.size()))
          << slow << " " << since;
      AddUsual(1, 120);
    }
  }
}

TEST_F(Regressing, AcceptingOneLevelDoesNotAcceptALaterOne) {
  AddUsual(15);
  AddUsual(20, 120);
  AddUsual(20, 150);
  runs[20].accepted = true;
  EXPECT_EQ(Told(), "code c34..c35");
}

TEST_F(Regressing, IsAcceptedInAFolderByACommand) {
  AddUsual(5);
  AddUsual(2, 120);
  runs[1].state = RunState::kFailed;
  for (const TestRun& run : runs) Save(fmt::format("runs/{}/run.json", run.id), ManifestOf(run));
  const auto compare = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"compare", "--runs", folder_ + "/runs"});
    return Run(flags);
  };
  EXPECT_EQ(compare({"--test", "t"}), 1);
  EXPECT_EQ(compare({"--accept"}), 2);
  EXPECT_EQ(compare({"--run", "r1", "--accept"}), 2);
  EXPECT_EQ(compare({"--test", "t", "--commit", "c9", "--accept"}), 2);
  EXPECT_EQ(compare({"--test", "t", "--commit", "c5", "--accept"}), 0);
  EXPECT_THAT(err_, HasSubstr("Accepted run r5"));
  EXPECT_EQ(compare({"--run", "r6"}), 0);
}

TEST_F(Regressing, ANeighbourThatOnlyAReferenceLoadShowsIsNeverTheCode) {
  for (const char* const load : {kSharedCoreLoad, kMemoryLoad, kCacheLoad}) {
    runs.clear();
    AddQuiet(10);
    Add(120).conditions[load] = 1.02;
    EXPECT_EQ(Told(), "code c9..c10") << load;
    runs.pop_back();
    for (int since = 0; since < 15; ++since) {
      Add(120).conditions[load] = 1.3;
      ASSERT_EQ(Told(), "inconclusive") << load << " " << since;
    }
    EXPECT_TRUE(Judge().rerun);
    EXPECT_THAT(Judge().notes, Contains(HasSubstr("run commit c9 on this host")));
    runs.back().commit = "c9";
    EXPECT_EQ(Told(), "machine") << load;
  }
}

TEST_F(Regressing, AGoodCommitThatIsSlowOnTheSameHostClearsTheCode) {
  AddQuiet(10);
  AddCommit("new", 120);
  AddCommit("c9", 119);
  EXPECT_EQ(Compare(runs[10], runs, nullptr).verdict, RunVerdict::kMachine);
  AddCommit("new", 120);
  EXPECT_EQ(Told(), "machine");
  runs[11].host = "another";
  EXPECT_EQ(Told(), "code c9..new");
}

TEST_F(Regressing, AGoodCommitThatDoesWellBetweenTwoSlowRunsClearsTheMachine) {
  AddQuiet(10);
  AddCommit("new", 120, 1.5);
  AddCommit("c9", 100);
  // The neighbour may have left.
  EXPECT_EQ(Compare(runs[10], runs, nullptr).verdict, RunVerdict::kInconclusive);
  for (int pair = 0; pair < 20; ++pair) {
    AddCommit("new", 120, 1.5);
    ASSERT_EQ(Told(), "code c9..new") << pair;
    AddCommit("c9", 100);
  }
}

TEST_F(Regressing, ReadsThatWereNotTimedOneByOneLeaveTheirSloUnknown) {
  static constexpr Family kRequests{kDiskLatencyName, "", true};
  const auto slo_after = [&](RefKind kind, bool traced) {
    DeviceAccount account("");
    for (const double reads : {0.0, 1000.0}) {
      CollectorOutput collected;
      const LabelSet device({.kind = kind, .name = "a"});
      collected.Add(Signal::kReads, device, reads);
      collected.Add(Signal::kReadTime, device, reads / 1000);
      const LabelSet requests = LabelSet({.kind = RefKind::kDisk, .name = "a"}).With("operation", "read");
      if (traced) collected.Add(kRequests, requests.With("le", "0.001"), reads);
      account.Observe(collected);
    }
    runs.clear();
    // As an earlier release stored it.
    Add(100).conditions["read_p99_seconds"] = 0.001;
    account.WriteTo({}, runs.back());
    return std::string(JudgeSlos(runs, {}, runs.back().start).back().State());
  };
  EXPECT_EQ(slo_after(RefKind::kDisk, true), "met");
  EXPECT_EQ(slo_after(RefKind::kDisk, false), "unknown");
  EXPECT_EQ(slo_after(RefKind::kMount, true), "unknown");
}

}  // namespace
}  // namespace walkdown
