#pragma once

#include "live/monitor.h"
#include "remediate/health_board.h"
#include "remediate/surroundings.h"

namespace walkdown::inline server {

// Tells remediation what the live fleet, its incidents and the other monitors say.
class FleetFaultSource : public FaultSource {
 public:
  FleetFaultSource(Monitor& monitor, HealthBoard& board, Clock now)
      : monitor_(monitor), board_(board), now_(std::move(now)) {}

  std::vector<NodeFault> Faults() override;
  std::map<std::string, HostSighting> Hosts() override;
  std::string HostOf(const std::string& node) override;

  // As maintenance, so that a reboot of ours opens no incident.
  void Excuse(const Plan& plan, Time until);

 private:
  NodeFault FaultOf(const Incident& incident);
  std::string WhyVictim(const NodeFault& report, const std::vector<Incident>& incidents);

  Monitor& monitor_;
  HealthBoard& board_;
  Clock now_;
};

}  // namespace walkdown::inline server
