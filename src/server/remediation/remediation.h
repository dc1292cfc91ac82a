#pragma once

#include "remediate/fence.h"
#include "remediate/hook_repair_runner.h"
#include "remediate/remediator.h"
#include "server/evidence_reader.h"
#include "server/metric.h"
#include "server/remediation/fleet_fault_source.h"

namespace walkdown::inline server {

// Remediation, wired to a server.
class Remediation {
 public:
  Remediation(Monitor& monitor, Clock now, Log log);

  // `reader` must outlive this. The scheduler may be null.
  Result<void> Open(const EvidenceReader& reader, std::unique_ptr<Scheduler> scheduler, bool fsync = true);
  // Fails unless this server leads. Nothing else may be asked of it then.
  Result<void> Lead();
  void Round(const std::function<bool()>& go_on);
  void AddMetrics(std::vector<Metric>& metrics);

  Ledger ledger;
  HealthBoard board;
  Remediator& remediator() { return *remediator_; }

 private:
  // Any server may be sent the scheduler's table, so each needs to know.
  void NoteCordoned();
  void Age();

  Monitor& monitor_;
  Clock now_;
  Log log_;
  FleetFaultSource fault_source_;
  std::unique_ptr<Scheduler> scheduler_;
  std::optional<HookRepairRunner> repair_runner_;
  std::optional<FencedRepairRunner> fenced_;
  std::optional<Remediator> remediator_;
  std::mutex term_mutex_;
  std::atomic<std::int64_t> term_ = 0;
  Time aged_;
};

// Null when none is configured.
Result<std::unique_ptr<Scheduler>> ConnectScheduler(const SchedulerSettings& settings);

}  // namespace walkdown::inline server
