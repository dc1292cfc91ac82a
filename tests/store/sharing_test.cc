// Two servers on one store: their leases, their incidents and their ledger.
#include "live/incidents/incidents.h"
#include "remediate/fence.h"
#include "support/fake_cluster.h"
#include "support/stores.h"

namespace walkdown {
namespace {

TEST_F(StoreContract, LeasesDivideTheKeysAndOutliveNoServer) {
  StateStore other;
  Attach(other, "state");
  Duration clock = 1s;
  Leases first(state(), "first", 9s, [&] { return clock; });
  // Their clocks have nothing in common.
  Leases second(other, "second", 9s, [&] { return clock + 1000h; });
  const auto owned = [](const Leases& leases) {
    std::set<int> keys;
    for (int key = 0; key < 1000; ++key) {
      if (leases.OwnerOf(std::to_string(key)).empty()) keys.insert(key);
    }
    return keys;
  };
  EXPECT_FALSE(first.Held());
  ASSERT_TRUE(first.Beat("http://first"));
  ASSERT_TRUE(second.Beat("http://second"));
  EXPECT_EQ(first.Beat("http://first"), true);

  EXPECT_EQ(first.Term(), 1);
  EXPECT_EQ(second.Term(), std::nullopt);
  EXPECT_EQ(second.Leader(), "http://first");
  std::set<int> all = owned(first);
  EXPECT_NEAR(static_cast<double>(all.size()), 500, 60);
  std::set<int> twice = owned(second);
  all.merge(twice);
  EXPECT_EQ(all.size(), 1000U);
  EXPECT_THAT(twice, IsEmpty());

  // The first freezes. It stops leading before the second starts.
  clock += 8s;
  EXPECT_EQ(second.Beat("http://second"), false);
  EXPECT_EQ(first.Term(), std::nullopt);
  EXPECT_EQ(second.Term(), std::nullopt);
  clock += 1s;
  EXPECT_EQ(second.Beat("http://second"), true);
  EXPECT_EQ(second.Term(), 2);
  EXPECT_EQ(owned(second).size(), 1000U);

  ASSERT_TRUE(first.Beat("http://first"));
  EXPECT_EQ(first.Term(), std::nullopt);
  ASSERT_TRUE(second.Leave());
  ASSERT_TRUE(first.Beat("http://first"));
  EXPECT_EQ(first.Term(), 3);
}

TEST_F(StoreContract, TwoServersThatBothDiagnoseAJobOpenOneIncident) {
  StateStore other;
  Attach(other, "state");
  const Settings settings(ServerConfig{.cluster = ClusterConfig()});
  Incidents first(state(), settings, [](auto&) {});
  Incidents second(other, settings, [](auto&) {});
  ASSERT_TRUE(first.Load() && second.Load());
  const auto assessment = [&](const std::string& part) {
    Assessment one{.scope = part, .why_over = [](auto&, auto*) { return ""; }, .newest = now_};
    one.sightings.emplace_back().finding.part = part;
    one.sightings.back().finding.role = Role::kRootCause;
    return one;
  };

  for (const Duration after : {0s, 10s}) {
    ASSERT_TRUE(first.Apply(assessment("gpu/a"), now_ + after));
    ASSERT_TRUE(second.Apply(assessment("gpu/a"), now_ + after));
    ASSERT_TRUE(second.Apply(assessment("gpu/b"), now_ + after));
  }
  ASSERT_TRUE(first.Act(2, IncidentChange::kSilenced, {"ana", "", now_ + 1h}, "uid 0", now_));
  ASSERT_TRUE(second.CatchUp());

  const std::vector<Incident> all = second.Recent();
  ASSERT_EQ(all.size(), 2U);
  EXPECT_EQ(std::tie(all[0].part.text(), all[0].revision), std::tuple("gpu/a", 1));
  EXPECT_EQ(std::tie(all[1].part.text(), all[1].silenced.owner), std::tuple("gpu/b", "ana"));
}

TEST_F(StoreContract, AReplacedLeaderCanDoNothingAndItsSuccessorRepeatsNothing) {
  using enum TaskState::Kind;
  Ledger old_ledger;
  Ledger new_ledger;
  Attach(old_ledger, "remediation");
  Attach(new_ledger, "remediation");
  auto owned = std::make_unique<FakeCluster>(2);
  FakeCluster& here = *owned;
  FakeCluster there(2);
  const std::unique_ptr<Scheduler> scheduler = Fenced(std::move(owned), old_ledger);
  FencedRepairRunner old_runner(here, old_ledger, [&] { return now_; });
  FencedRepairRunner new_runner(there, new_ledger, [&] { return now_; });
  ASSERT_TRUE(old_ledger.Claim(1));
  const Plan begun{.id = old_ledger.NewPlanId(), .node = "n00", .actions = {Action::kReboot}};
  const Plan late{.id = old_ledger.NewPlanId(), .node = "n01", .actions = {Action::kReboot}};
  ASSERT_TRUE(old_ledger.Commit({.plans = {&begun, &late}}));
  ASSERT_TRUE(scheduler->Cordon({.name = "n00"}, "ours"));
  ASSERT_TRUE(old_runner.Start(begun, {.timeout = 10min}));

  ASSERT_TRUE(new_ledger.Claim(2));

  EXPECT_THAT(old_ledger.Commit({}).error().message, HasSubstr("another server"));
  EXPECT_FALSE(old_ledger.Claim(1));
  EXPECT_FALSE(scheduler->Cordon({.name = "n01"}, "ours"));
  EXPECT_FALSE(scheduler->Uncordon({.name = "n00"}));
  EXPECT_FALSE(scheduler->Evict({.name = "pod"}));
  EXPECT_FALSE(old_runner.Start(late, {}));
  EXPECT_THAT(here.deeds, ElementsAre("cordon n00", "reboot n00"));

  EXPECT_EQ(new_ledger.NewPlanId(), 3);
  EXPECT_EQ(new_runner.Poll(late).kind, kNotStarted);
  EXPECT_EQ(new_runner.Poll(begun).kind, kRunning);
  now_ += 10min;
  EXPECT_EQ(new_runner.Poll(begun).kind, kLost);
  EXPECT_EQ(old_runner.Poll(begun).kind, kPassed);
}

}  // namespace
}  // namespace walkdown
