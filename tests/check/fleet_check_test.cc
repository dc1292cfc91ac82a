// The rounds of a check across nodes, on a made-up fabric.
#include "check/fleet_check.h"

#include <atomic>

#include "base/text.h"
#include "check/judging.h"
#include "check/pair_test.h"
#include "check/replies.h"
#include "diagnose/diagnose.h"
#include "support/files.h"

namespace walkdown {
namespace {

class MadeUpFabric : public ::testing::Test {
 protected:
  static constexpr int kSpines = 2;

  static int NumberOf(const std::string& host) { return std::stoi(host.substr(1)); }
  int LeafOf(int host) const { return host / hosts_on_a_leaf_; }

  void Survey(const std::string& host, Results& results) const {
    Sink& sink = results.sink();
    results.Note(NodeTest::kGpus, TestStatus::kRan);
    sink.Property(results.host(), kTestAddress, "eth0 192.0.2.1", 0);
    sink.Property(results.host(), kPerftestPorts, Join(rails_, ","), 0);
    if (rails_.empty())
      sink.Sample(sink.Ref({.kind = RefKind::kNic, .netdev = "eth0"}, 0), Signal::kLinkRate,
                  host == on_slower_port_ ? 10 : 20, 0);
    if (!cabling_known_) return;
    const std::string leaf = fmt::format("leaf{}", LeafOf(NumberOf(host)));
    const auto port = [&](const std::string& device, const std::string& name) {
      return sink.Ref({.kind = RefKind::kPort, .device = device, .netdev = name}, 0);
    };
    for (const std::string& rail : rails_)
      sink.Add<Cable>({{port(leaf, host + rail)}, sink.Ref({.kind = RefKind::kNic, .name = rail}, 0)});
    if (rails_.empty())
      sink.Add<Cable>({{port(leaf, host)}, sink.Ref({.kind = RefKind::kNic, .netdev = "eth0"}, 0)});
    for (int spine = 0; spine < kSpines; ++spine)
      sink.Add<Cable>({{port(fmt::format("spine{}", spine), leaf)}, port(leaf, fmt::format("up{}", spine))});
  }

  void Send(const PairOrder& order, Results& results) {
    Sink& sink = results.sink();
    const int from = NumberOf(order.own.host);
    const int to = NumberOf(order.partner.host);
    rounds_ = std::max(rounds_.load(), order.round);
    sink.Add<SpeedDetail>({{NodeTest::kTcpLoopback, starved_ == from ? 1e9 : 20e9}, results.host()});
    for (const std::string& rail : rails_.empty() ? std::vector<std::string>{""} : rails_) {
      const auto nic = [&](const PairMember& one) {
        return sink.Ref(
            {.kind = RefKind::kNic, .device = one.host, .name = rail, .netdev = rail.empty() ? "eth0" : ""},
            0);
      };
      for (int flow = 0; flow < order.flows; ++flow) {
        const bool crosses = LeafOf(from) != LeafOf(to);
        const bool by_bad_uplink =
            crosses && flow % kSpines == 1 && (bad_leaf_ == LeafOf(from) || bad_leaf_ == LeafOf(to));
        const bool by_slow_nic = slow_.contains(order.own.host + rail) ||
                                 slow_.contains(order.partner.host + rail) || starved_ == from ||
                                 starved_ == to;
        TransferDetail transfer{
            nic(order.partner), !rail.empty(),
            by_bad_uplink || by_slow_nic || (from < 2 && order.round <= noisy_rounds_) ? 1e9 : 5e9};
        if (crosses && rail.empty())
          transfer.hops = {
              sink.Ref({.kind = RefKind::kSwitch, .device = fmt::format("spine{}", flow % kSpines)}, 0)};
        sink.Add<TransferDetail>({transfer, nic(order.own)});
      }
    }
  }

  Verdict Check(int hosts) {
    const auto run = [&](const NodeCommand& command) -> Result<std::string> {
      if (command.node == unreachable_)
        return Failure(ErrorKind::kUnavailable, "ssh failed: No route to host");
      const std::optional order = command.arguments[1] == "--pair"
                                      ? std::optional(ParsePairOrder(command.arguments[2]).value())
                                      : std::nullopt;
      Results results(command.node, order ? fmt::format("round-{}", order->round) : "readings");
      if (order) Send(*order, results);
      if (!order) Survey(command.node, results);
      return "Welcome\n" + ReplyOf(results.Finish());
    };
    FleetCheck check{.launcher = {run},
                     .resolve = [](const ResultFiles& files) { return ResolveResults(files, {}, Time()); },
                     .progress = [](const std::string&) {}};
    for (int host = 0; host < hosts; ++host) check.nodes.push_back(fmt::format("n{}", host));
    rounds_ = 0;
    return Diagnose(check.resolve(CheckFleet(check).value()).value());
  }

  int hosts_on_a_leaf_ = 4;
  bool cabling_known_ = true;
  std::vector<std::string> rails_;
  std::set<std::string> slow_;  // A host's name, with its rail's.
  std::optional<int> starved_;
  std::optional<int> bad_leaf_;
  int noisy_rounds_ = 0;
  std::string unreachable_;
  std::string on_slower_port_;
  std::atomic<int> rounds_ = 0;
};

TEST_F(MadeUpFabric, AHealthyOnePassesInAFewRoundsAtAnySize) {
  for (const int hosts : {3, 4, 5, 13, 64}) {
    const Verdict verdict = Check(hosts);
    EXPECT_EQ(verdict.outcome, Outcome::kHealthy) << verdict.summary;
    EXPECT_LE(rounds_, 4) << hosts;
  }
}

TEST_F(MadeUpFabric, FindsASlowCableWhereverItIsAndSparesItsPartners) {
  for (const int on_a_leaf : {2, 3, 4}) {
    hosts_on_a_leaf_ = on_a_leaf;
    for (int host = 0; host < 12; ++host) {
      const std::string name = fmt::format("n{}", host);
      slow_ = {name};
      const Verdict verdict = Check(12);
      EXPECT_THAT(RootCauses(verdict),
                  ElementsAre(fmt::format("link.degraded link/leaf{}:{}~{}:eth0", LeafOf(host), name, name)))
          << on_a_leaf;
      EXPECT_THAT(verdict.drain, ElementsAre(name));
    }
  }
}

TEST_F(MadeUpFabric, FindsTwoSlowHostsThatMetEachOther) {
  slow_ = {"n0", "n1", "n9"};
  EXPECT_THAT(Check(16).drain, ElementsAre("n0", "n1", "n9"));
}

TEST_F(MadeUpFabric, AHostWithASlowerPortIsNotHeldToTheOthersSpeed) {
  slow_ = {on_slower_port_ = "n3"};
  EXPECT_EQ(Check(12).outcome, Outcome::kHealthy);
}

TEST_F(MadeUpFabric, SlowOnceIsNoFault) {
  noisy_rounds_ = 1;
  EXPECT_EQ(Check(12).outcome, Outcome::kHealthy);
}

TEST_F(MadeUpFabric, TellsAStarvedHostFromItsCable) {
  starved_ = 5;
  EXPECT_THAT(RootCauses(Check(12)), ElementsAre("host.cpu host/n5"));
}

TEST_F(MadeUpFabric, NamesABadUplinkAndDrainsNoHost) {
  for (const int leaves : {3, 4, 5}) {
    for (int leaf = 0; leaf < leaves; ++leaf) {
      bad_leaf_ = leaf;
      const Verdict verdict = Check(4 * leaves);
      EXPECT_THAT(RootCauses(verdict),
                  ElementsAre(fmt::format("link.degraded link/leaf{0}:up1~spine1:leaf{0}", leaf)));
      EXPECT_THAT(verdict.drain, IsEmpty());
    }
  }
}

TEST_F(MadeUpFabric, WithTwoLeavesEitherUplinkMayBeTheBadOne) {
  bad_leaf_ = 0;
  const Verdict verdict = Check(8);
  EXPECT_EQ(verdict.outcome, Outcome::kInconclusive);
  EXPECT_THAT(verdict.summary, HasSubstr("through spine1"));
}

TEST_F(MadeUpFabric, WithRdmaNamesOneRailOrTheWholeHostOrTheLeaf) {
  rails_ = {"mlx5_0", "mlx5_1"};
  slow_ = {"n2mlx5_1"};
  EXPECT_THAT(RootCauses(Check(12)), ElementsAre("link.degraded link/leaf0:n2mlx5_1~n2:mlx5_1"));
  slow_ = {"n2mlx5_0", "n2mlx5_1"};
  EXPECT_THAT(RootCauses(Check(12)), ElementsAre("pcie.degraded host/n2"));
  slow_ = {};
  bad_leaf_ = 1;
  const Verdict verdict = Check(12);
  EXPECT_THAT(RootCauses(verdict), ElementsAre("link.degraded switch/leaf1"));
  EXPECT_THAT(verdict.findings.at(0).action, HasSubstr("leaf1:up1~spine1:leaf1"));
}

TEST_F(MadeUpFabric, AWholeSlowLeafDrainsNoneOfItsHosts) {
  hosts_on_a_leaf_ = 2;
  slow_ = {"n2", "n3"};
  const Verdict verdict = Check(8);
  EXPECT_THAT(RootCauses(verdict), ElementsAre("link.degraded switch/leaf1"));
  EXPECT_THAT(verdict.drain, IsEmpty());
}

TEST_F(MadeUpFabric, WithoutCablingNamesTheNic) {
  cabling_known_ = false;
  slow_ = {"n3"};
  EXPECT_THAT(RootCauses(Check(9)), ElementsAre("link.degraded nic/n3/eth0"));
}

TEST_F(MadeUpFabric, ANodeThatCannotBeReachedIsNotCheckedAndNoFault) {
  unreachable_ = "n1";
  const Verdict verdict = Check(8);
  EXPECT_EQ(verdict.outcome, Outcome::kInconclusive);
  EXPECT_THAT(verdict.summary, HasSubstr("n1 did not pass"));
  EXPECT_THAT(verdict.next_step.value_or(NextStep()).missing, HasSubstr("No route to host"));
}

TEST_F(MadeUpFabric, OnePairHasNothingToBeComparedWith) {
  EXPECT_EQ(Check(2).outcome, Outcome::kInconclusive);
}

}  // namespace
}  // namespace walkdown
