#include "support/remediating.h"

namespace walkdown {
namespace {

class Remediating : public ::testing::Test, public RemediationRig {
 protected:
  explicit Remediating(Stage stage = Stage::kRepair) { EXPECT_EQ(Arm(stage), ""); }
  std::vector<std::string> Done() { return std::exchange(cluster.deeds, {}); }
};

TEST_F(Remediating, TakesAFaultThroughEveryStepAndBack) {
  policy.hooks[Action::kCollect];
  Post(Xid("n01"));
  Pass(20min);

  EXPECT_THAT(Done(),
              ElementsAre("cordon n01", "collect n01", "reboot n01", "load_test n01", "uncordon n01"));
  std::vector<std::string> steps;
  const std::vector<LedgerEntry> history = ledger.History(1, {}).value();
  for (const LedgerEntry& entry : history) {
    EXPECT_NE(entry.why, "") << entry.what;
    if (std::ranges::count(kMilestoneNames, entry.what) > 0 || entry.what == "evidence saved" ||
        entry.what == "reboot")
      steps.insert(steps.begin(), entry.what);
  }
  EXPECT_THAT(steps, ElementsAre("detected", "published", "received", "processed", "cordoned", "drained",
                                 "evidence saved", "reboot", "remediated", "returned"));
  Restart();
  EXPECT_THAT(remediator->Status().books[0].funnel, Each(1));
  EXPECT_EQ(MttrJson(remediator->Status().books[0].repair_times), Json({{"xid", 12 * 60}}));
}

TEST_F(Remediating, GoesNoFurtherThanItsStage) {
  ASSERT_EQ(Arm(Stage::kCordon), "");
  cluster.work["n01"] = {{.name = "spot", .low_priority = true}};
  Post(Xid("n01"));
  Pass(3h);
  EXPECT_THAT(Done(), ElementsAre("cordon n01"));
  ASSERT_EQ(Arm(Stage::kDrain), "");
  Pass(3h);
  EXPECT_THAT(Done(), ElementsAre("evict spot"));
  ASSERT_EQ(Tell("return", 1), "");
  ASSERT_EQ(Arm(Stage::kDryRun), "");
  Pass(1h);
  EXPECT_THAT(Done(), IsEmpty());
  ASSERT_EQ(Arm(Stage::kCordon), "");
  Pass(1h);
  EXPECT_THAT(Done(), ElementsAre("uncordon n01"));
  EXPECT_EQ(PlanOf(1).outcome, "returned_by_hand");
}

TEST_F(Remediating, RehearsesEverythingWithTheBreakerAndWritesNothing) {
  ASSERT_EQ(Arm(Stage::kDryRun), "");
  cluster.work["n00"] = {{.name = "spot", .identity = "1", .low_priority = true}};
  for (int i = 0; i < 7; ++i) Post(Xid(fmt::format("n{:02}", i)));
  Pass(5min);
  Restart();
  Pass(3h);

  EXPECT_THAT(Done(), IsEmpty());
  const Json report = RemediationReport(ledger, true, {}).value();
  EXPECT_EQ(report["funnel"]["processed"], 7);
  EXPECT_EQ(report["funnel"]["returned"], 5);
  EXPECT_EQ(report["breaker_trips"], 1);
  EXPECT_EQ(report["peak_out_of_service"], 5);
  EXPECT_EQ(RemediationReport(ledger, false, {}).value()["funnel"]["detected"], 0);
  EXPECT_THAT(Tell("retry", 7), HasSubstr("takes no orders"));
  // Arming does not carry out what was rehearsed.
  ASSERT_EQ(Arm(Stage::kRepair), "");
  Pass(1h);
  EXPECT_THAT(Done(), IsEmpty());
}

TEST_F(Remediating, LetsJobsFinishAndMovesCheapWorkFirst) {
  cluster.work["n01"] = {{.name = "training"}, {.name = "sidekick", .low_priority = true}};
  cluster.work["n02"] = {{.name = "slowed"}};
  Post(Xid("n01"));
  Open("n02").fatal = false;
  Pass(5h);
  EXPECT_THAT(Done(), UnorderedElementsAre("cordon n01", "cordon n02"));

  policy.evict_after = 1h;
  cluster.work["n03"] = {{.name = "spot", .low_priority = true}, {.name = "guarded", .low_priority = true}};
  cluster.protected_work = {"guarded"};
  Open("n03");
  Pass(1min);
  EXPECT_THAT(Done(), ElementsAre("cordon n03", "evict spot", "evict training", "evict sidekick"));
  EXPECT_THAT(PlanOf(3).waiting, HasSubstr("disruption budget"));
}

// NVSentinel issue 1280.
TEST_F(Remediating, IgnoresAStaleEventAfterARestart) {
  HealthEvent event = Xid("n01", "48");
  event.action = "COMPONENT_RESET";
  Post(event);
  Pass(20min);
  ASSERT_THAT(Done(), ElementsAre("cordon n01", "reset n01", "load_test n01", "uncordon n01"));

  Restart();
  Post(event);
  event.codes = {"95"};
  Post(event);
  event.node = "n02";
  cluster.views["n02"].booted = now - 5min;
  Post(event);
  Pass(20min);
  EXPECT_THAT(Done(), IsEmpty());

  Post(Xid("n01", "48"));
  Pass(2min);
  EXPECT_THAT(Done(), Contains("cordon n01"));
}

TEST_F(Remediating, TakesAnotherOwnersReturnAsTheAnswerToAnEarlierReport) {
  SchedulerNode& node = cluster.nodes["n01"];
  node.held = node.foreign = true;
  Post(Xid("n01"));
  Pass(5min);
  node.held = node.foreign = false;
  Pass(5min);
  EXPECT_THAT(Done(), IsEmpty());
  EXPECT_EQ(PlanOf(1).outcome, "stale");

  now += 1s;
  Post(Xid("n01"));
  Pass(2min);
  EXPECT_THAT(Done(), Contains("cordon n01"));
}

TEST_F(Remediating, ChecksIdentityBootAndFaultJustBeforeItActs) {
  const std::vector<std::function<void()>> changes{[&] { cluster.nodes["n00"].identity = "another"; },
                                                   [&] { cluster.nodes["n01"].boot = "another"; },
                                                   [&] { incidents.clear(); }};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Open(fmt::format("n{:02}", i));
    cluster.before_find = changes[i];
    Pass(3min);
  }

  EXPECT_THAT(Done(), IsEmpty());
  EXPECT_THAT((std::array{PlanOf(1).outcome, PlanOf(2).outcome, PlanOf(3).outcome}),
              ElementsAre("replaced", "stale", "spared"));
}

// NVSentinel issue 450.
TEST_F(Remediating, DoesNotActOnOldPlansWhenTheBreakerIsReset) {
  for (int i = 0; i < 7; ++i) Post(Xid(fmt::format("n{:02}", i)));
  Pass(2min);
  Restart();
  Pass(48h);
  ASSERT_TRUE(remediator->Status().books[0].tripped);
  // Their reboots began before it tripped, and they return while it is.
  EXPECT_EQ(
      std::ranges::count_if(Done(), [](const std::string& deed) { return deed.starts_with("uncordon"); }), 5);

  ASSERT_EQ(Tell("reset-breaker"), "");
  Pass(10min);
  EXPECT_THAT(Done(), IsEmpty());
  EXPECT_EQ(PlanOf(7).outcome, "expired");
  ASSERT_EQ(Tell("retry", 7), "");
  Pass(2min);
  EXPECT_THAT(Done(), Contains("cordon n06"));
}

// NVSentinel issues 1543 and 695.
TEST_F(Remediating, EscalatesAndKeepsANodeThatFailsUnderLoad) {
  HealthEvent event = Xid("n01", "48");
  event.action = "COMPONENT_RESET";
  cluster.failing = {Action::kLoadTest};
  Post(event);
  for (int i = 0; i < 100; ++i) {
    Pass(1min);
    Restart();
  }
  EXPECT_THAT(Done(), ElementsAre("cordon n01", "reset n01", "load_test n01", "reboot n01", "load_test n01",
                                  "ticket n01"));

  cluster.failing = {};
  ASSERT_EQ(Tell("retry", 1), "");
  Pass(20min);
  EXPECT_THAT(Done(), ElementsAre("load_test n01", "uncordon n01"));
  Post(Xid("n01"));
  Pass(1h);
  EXPECT_THAT(Done(), ElementsAre("cordon n01", "ticket n01"));
}

TEST_F(Remediating, DoesNotRebootAgainWhenARebootDoesNotHappen) {
  cluster.failing = {Action::kReboot};
  Post(Xid("n01"));
  Pass(5h);

  EXPECT_THAT(Done(), ElementsAre("cordon n01", "reboot n01", "ticket n01"));
}

TEST_F(Remediating, RepairsNothingUntilTheEvidenceIsSavedAndAPersonAgrees) {
  policy.approve = {"repair"};
  cluster.disk_full = true;
  Post(Xid("n01"));
  Pass(10min);
  EXPECT_THAT(Tell("approve", 1), HasSubstr("needs no approval"));
  cluster.disk_full = false;
  Pass(10min);
  ASSERT_EQ(Tell("approve", 1), "");
  now += 2h;
  Pass(10min);
  EXPECT_THAT(Done(), ElementsAre("cordon n01"));
  ASSERT_EQ(Tell("approve", 1), "");
  Pass(1min);
  EXPECT_THAT(Done(), ElementsAre("reboot n01"));
}

// NHC issue 134.
TEST_F(Remediating, NeitherOverwritesNorLiftsAnotherOwnersHold) {
  cluster.nodes["n01"].held = true;
  cluster.nodes["n01"].note = "fan swap";
  for (const char* const node : {"n01", "n02", "n03"}) Post(Xid(node));
  Pass(5min);
  Done();
  cluster.nodes["n02"].note = "ana looks at it";
  cluster.nodes["n03"].held = false;
  for (int i = 0; i < 30; ++i) {
    Pass(5min);
    Post(Xid("n03"));
  }

  EXPECT_THAT(Done(), IsEmpty());
  EXPECT_THAT(PlanOf(1).waiting, HasSubstr("fan swap"));
  EXPECT_EQ(PlanOf(2).outcome, "taken_over");
}

// GPUd pull requests 1247 and 1110.
TEST_F(Remediating, ReturnsAFlappingNodeNeitherAtOnceNorForEver) {
  ASSERT_EQ(Arm(Stage::kCordon), "");
  const auto flap = [&](Duration then) {
    Open("n01", "fabric").remedy = Action::kTicket;
    Pass(2min);
    incidents.clear();
    Pass(then);
  };
  flap(0s);
  ASSERT_EQ(Arm(Stage::kRepair), "");
  Pass(5min);
  EXPECT_THAT(PlanOf(1).waiting, StartsWith("it must stay free of faults until 2026-03-02T00:13"));
  flap(1h);
  EXPECT_THAT(Done(), ElementsAre("cordon n01", "load_test n01", "ticket n01"));
  cluster.nodes["n01"].boot = "after the technician";
  Pass(15min);
  EXPECT_THAT(Done(), ElementsAre("load_test n01", "uncordon n01"));
  EXPECT_THAT(remediator->Status().books[0].funnel, Each(2));
}

TEST_F(Remediating, EscalatesARepeatOffenderThatPassesEveryTest) {
  policy.attempts = 10;
  for (int i = 0; i < 3; ++i) {
    Done();
    Post(Xid("n01"));
    Pass(5h);
  }

  EXPECT_THAT(Done(), ElementsAre("cordon n01", "ticket n01"));
}

// NVSentinel pull request 1034.
TEST_F(Remediating, TakesNeitherBlindnessNorAnApplicationsErrorForAFault) {
  HealthEvent blind = Xid("n01");
  blind.check = "GpuDcgmConnectivityFailure";
  HealthEvent mild = Xid("n04");
  mild.fatal = false;
  cluster.views["n02"].heard = false;
  cluster.views["n05"].in_maintenance = true;
  for (const HealthEvent& event : {blind, Xid("n02"), Xid("n03", "XID-31"), mild, Xid("n05")}) Post(event);
  Pass(2h);

  EXPECT_THAT(Done(), IsEmpty());
  EXPECT_THAT(remediator->Status().books[0].funnel, ElementsAre(5, 2, 2, 0, 0, 0, 0, 0));
  EXPECT_THAT(remediator->Status().plans, IsEmpty());
}

TEST_F(Remediating, PausesAndRefusesToArmWhileCoverageIsLow) {
  ASSERT_EQ(Arm(Stage::kCordon), "");
  for (int i = 80; i < 91; ++i) cluster.views[fmt::format("n{}", i)].heard = false;
  Post(Xid("n01"));
  Pass(10min);
  EXPECT_THAT(Arm(Stage::kDrain), HasSubstr("89 of 100 nodes in service have GPU telemetry"));
  EXPECT_THAT(Done(), IsEmpty());

  cluster.views["n80"].heard = true;
  Pass(1min);
  EXPECT_THAT(Done(), ElementsAre("cordon n01"));
  policy.hooks.erase(Action::kLoadTest);
  policy.coverage = 0.5;
  EXPECT_THAT(Arm(Stage::kRepair), HasSubstr("load_test"));
}

TEST_F(Remediating, DrainsNoNodesForTheirOneSwitch) {
  for (int i = 0; i < 40; ++i)
    cluster.views[fmt::format("n{:02}", i)].groups = {fmt::format("leaf {}", i / 20)};
  Open("n01", "fabric");
  Pass(1min);
  for (const char* const host : {"n02", "n03", "n25"}) Open(host, "fabric");
  Pass(2min);

  EXPECT_THAT(Done(), ElementsAre("cordon n25", "reboot n25"));
  EXPECT_THAT(PlanOf(1).waiting, HasSubstr("n[02-03] had the same class"));
}

TEST_F(Remediating, HoldsOneRackAtItsCapAndCountsOthersCordons) {
  ASSERT_EQ(Arm(Stage::kCordon), "");
  for (int i = 0; i < 8; ++i) policy.racks[fmt::format("n{:02}", i)] = "a";
  cluster.nodes["n00"].held = true;
  Open("n01");
  Open("n02", "ecc");
  Open("n50");
  Pass(2min);

  EXPECT_THAT(Done(), ElementsAre("cordon n01", "cordon n50"));
  EXPECT_EQ(PlanOf(2).waiting, "rack a is at its limit: 2 nodes out of service, and the cap is 2");
  EXPECT_FALSE(remediator->Status().books[0].tripped);
}

TEST_F(Remediating, SkipsNothingWhereverItCrashes) {
  using enum FakeCluster::Mishap;
  for (const FakeCluster::Mishap mishap : {kCrashBefore, kCrashAfter, kRefused, kAnswerLost}) {
    for (int at = 0; at < 5; ++at) {
      RemediationRig rig(20);
      ASSERT_EQ(rig.Arm(Stage::kRepair), "");
      rig.cluster.work["n01"] = {{.name = "spot", .low_priority = true}};
      rig.cluster.mishap = [&, calls = 0]() mutable { return calls++ == at ? mishap : kNone; };
      rig.Post(rig.Xid("n01"));
      rig.Pass(30min);

      EXPECT_THAT(rig.cluster.deeds,
                  ElementsAre("cordon n01", "evict spot", "reboot n01", "load_test n01", "uncordon n01"));
      EXPECT_THAT(rig.remediator->Status().books[0].funnel, Each(1));
    }
  }
}

}  // namespace
}  // namespace walkdown
