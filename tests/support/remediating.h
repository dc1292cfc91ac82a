#pragma once

#include "remediate/documents.h"
#include "remediate/health_board.h"
#include "support/fake_cluster.h"
#include "support/files.h"

namespace walkdown {

// Remediation with every hook, on a fake cluster and a clock that moves a minute with each round.
class RemediationRig {
 public:
  explicit RemediationRig(int size = 100) : cluster(size) {
    EXPECT_TRUE(ledger.Open(":memory:", false));
    for (const Action action : {Action::kReset, Action::kReboot, Action::kTicket, Action::kLoadTest})
      policy.hooks[action] = {};
    cluster.faults = [this] {
      std::vector<NodeFault> all = board->Faults();
      all.insert(all.end(), incidents.begin(), incidents.end());
      return all;
    };
    Restart();
  }

  void Restart() {
    EXPECT_TRUE(board.emplace(ledger).Load());
    EXPECT_TRUE(
        remediator.emplace(ledger, cluster, &cluster, cluster, [this] { return now; }, [](auto&) {}).Load());
  }

  void Pass(Duration length) {
    for (const Time end = now + length; now < end;) {
      now += 1min;
      try {
        remediator->Round(policy, [] { return true; });
      } catch (const FakeCluster::Crash&) {
        Restart();
      }
    }
  }

  // The error, or nothing.
  std::string Arm(Stage stage) { return Said(remediator->Arm(stage, {.owner = "ana"}, policy)); }
  std::string Tell(const std::string& verb, std::int64_t plan = 0) {
    return Said(remediator->Obey({verb, plan, "ana"}, policy));
  }

  HealthEvent Xid(const std::string& node, const std::string& code = "79") const {
    return {.agent = "syslog-health-monitor",
            .component = "GPU",
            .check = "SysLogsXIDError",
            .fatal = true,
            .action = "RESTART_BM",
            .codes = {code},
            .entities = {{"GPU_UUID", "GPU-" + node}},
            .generated = now,
            .node = node};
  }
  void Post(const HealthEvent& event) { EXPECT_EQ(Said(board->Post({event}, now)), ""); }
  NodeFault& Open(const std::string& host, const std::string& fault_class = "xid") {
    return incidents.emplace_back(NodeFault{.key = host + Rfc3339(now),
                                            .incident = 1,
                                            .host = host,
                                            .cause = "gpu.lost",
                                            .fault_class = fault_class,
                                            .remedy = Action::kReboot,
                                            .fatal = true,
                                            .onset = now,
                                            .told = now});
  }
  Plan PlanOf(std::int64_t id) { return ledger.ReadPlan(id).value(); }

  static std::string Said(const Result<void>& result) { return result ? "" : ToString(result.error()); }

  Time now = std::chrono::sys_days(std::chrono::year(2026) / 3 / 2);
  RemediationPolicy policy;
  FakeCluster cluster;
  Ledger ledger;
  std::optional<HealthBoard> board;
  std::optional<Remediator> remediator;
  std::vector<NodeFault> incidents;
};

}  // namespace walkdown
