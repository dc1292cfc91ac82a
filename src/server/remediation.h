#pragma once

#include "remediate/hook_workshop.h"
#include "remediate/remediator.h"
#include "server/fleet_lookout.h"
#include "server/services.h"

namespace walkdown {

// Remediation, wired to a server.
class Remediation {
 public:
  Remediation(Monitor& monitor, Clock now, Log log);

  // `services` gives the evidence, and must outlive this. The scheduler may be null.
  Result<void> Open(Services& services, std::unique_ptr<Scheduler> scheduler, bool fsync = true);
  void Round(const std::function<bool()>& go_on);
  void AddMetrics(std::vector<Metric>& metrics);

  Ledger ledger;
  HealthBoard board;
  Remediator& remediator() { return *remediator_; }

 private:
  void Age();

  Monitor& monitor_;
  Clock now_;
  Log log_;
  FleetLookout lookout_;
  std::unique_ptr<Scheduler> scheduler_;
  std::optional<HookWorkshop> workshop_;
  std::optional<Remediator> remediator_;
  Time aged_;
};

// Null when none is configured.
Result<std::unique_ptr<Scheduler>> ConnectScheduler(const SchedulerSettings& settings);

}  // namespace walkdown
