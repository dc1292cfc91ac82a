#include <future>

#include "support/remediating.h"

namespace walkdown {
namespace {

class Ordering : public ::testing::Test, public RemediationRig {
 protected:
  Ordering() { EXPECT_EQ(Arm(Stage::kDrain), ""); }

  std::int64_t Recorded(const std::string& what) {
    return std::ranges::count(ledger.History({}, {}).value(), what, &LedgerEntry::what);
  }
  std::vector<std::int64_t> Abandoned() {
    std::vector<std::int64_t> ids;
    for (const Plan& plan : remediator->Status().abandoned) ids.push_back(plan.id);
    return ids;
  }
};

TEST_F(Ordering, AnOrderGivenTwiceIsRecordedOnce) {
  policy.approve = {"cordon"};
  Open("n01");
  Open("n02");
  Pass(1min);
  const auto twice = [&](const std::string& verb, std::int64_t plan) {
    return Tell(verb, plan) + Tell(verb, plan);
  };
  EXPECT_EQ(twice("approve", 1) + twice("cancel", 2) + Arm(Stage::kDrain), "");
  Pass(1min);
  EXPECT_EQ(twice("return", 1), "");
  Pass(1min);
  EXPECT_EQ(Tell("return", 1), "");
  for (const char* const what : {"approved to cordon", "cancelled", "return", "armed drain"})
    EXPECT_EQ(Recorded(what), 1) << what;
  EXPECT_EQ(Tell("approve", 2), "plan 2 has ended: it was cancelled");
}

TEST_F(Ordering, AnApprovalOfOneDeedDoesNotAllowTheNext) {
  policy.approve = {"cordon", "evict"};
  cluster.work["n01"] = {{.name = "spot", .low_priority = true}};
  Open("n01");
  const Order order{.verb = "approve", .plan = 1, .owner = "ana", .deed = "cordon"};
  Pass(1min);
  EXPECT_EQ(Said(remediator->Obey(order, policy)), "");
  Pass(1min);
  EXPECT_THAT(Said(remediator->Obey(order, policy)), HasSubstr("now needs approval to evict"));
  Pass(1min);
  EXPECT_THAT(cluster.deeds, ElementsAre("cordon n01"));
}

TEST_F(Ordering, AStepDownWaitsForNoRoundAndStopsItsNextDeed) {
  Open("n01");
  cluster.before_find = [&] {
    EXPECT_EQ(std::async(std::launch::async, [&] { return Arm(Stage::kDryRun); }).get(), "");
  };
  Pass(1min);
  EXPECT_EQ(remediator->Status().arming.stage, Stage::kDryRun);
  EXPECT_THAT(cluster.deeds, IsEmpty());
}

TEST_F(Ordering, AStepDownOutranksAStepUpThatWaits) {
  struct Interrupted : FakeCluster {
    using FakeCluster::FakeCluster;
    Result<std::vector<SchedulerNode>> Nodes() override {
      std::exchange(meanwhile, [] {})();
      return FakeCluster::Nodes();
    }
    std::function<void()> meanwhile;
  } slow(4);
  Remediator own(ledger, slow, &slow, slow, [&] { return now; }, [](auto&) {});
  ASSERT_TRUE(own.Load());
  slow.meanwhile = [&] { EXPECT_EQ(Said(own.Arm(Stage::kDryRun, {.owner = "bo"}, policy)), ""); };
  EXPECT_THAT(Said(own.Arm(Stage::kRepair, {.owner = "ana"}, policy)),
              HasSubstr("a lower stage was ordered"));
  EXPECT_EQ(ledger.ReadArming().value().stage, Stage::kDryRun);
}

TEST_F(Ordering, AResetIsRefusedUntilItWouldHold) {
  for (int i = 0; i < 6; ++i) Open(fmt::format("n{:02}", i));
  Pass(50min);
  ASSERT_EQ(Recorded("breaker tripped"), 1);
  Open("n07");
  Pass(1min);
  EXPECT_THAT(Tell("reset-breaker"), testing::EndsWith("It can be reset from 2026-03-02T01:01:00Z"));
  Pass(10min);
  EXPECT_EQ(remediator->Status().reset_fails + Tell("reset-breaker"), "");
  Pass(1min);
  EXPECT_THAT(cluster.deeds, Contains("cordon n07"));
  EXPECT_EQ(Recorded("breaker tripped"), 1);
}

TEST_F(Ordering, APlanThatEndsBeforeItsFaultIsListedUntilItIsRetriedOrTheFaultIsOver) {
  policy.approve = {"cordon"};
  Open("n01");
  Open("n02");
  Pass(1min);
  ASSERT_EQ(Tell("cancel", 1), "");
  EXPECT_THAT(Abandoned(), ElementsAre(1));
  Pass(policy.plan_expiry + 1min);
  Restart();
  Pass(1min);
  EXPECT_THAT(Abandoned(), ElementsAre(1, 2));
  ASSERT_EQ(Tell("retry", 1), "");
  EXPECT_THAT(Abandoned(), ElementsAre(2));
  incidents.pop_back();
  Pass(1min);
  EXPECT_THAT(Abandoned(), IsEmpty());
  ASSERT_EQ(Tell("approve", 1), "");
  Pass(1min);
  EXPECT_THAT(cluster.deeds, ElementsAre("cordon n01"));
}

}  // namespace
}  // namespace walkdown
