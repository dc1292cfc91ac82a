#pragma once

#include "remediate/surroundings.h"

namespace walkdown::inline remediate {

struct CountedNode : SchedulerNode {
  HostSighting seen;
  bool ambiguous = false;  // Several of the scheduler's nodes go by its host's name.
};

// The GPU nodes of the scheduler, by host.
struct Census {
  std::map<std::string, CountedNode> nodes;
  std::size_t expected = 0;  // Those in service.
  std::vector<std::string> blind;

  double Coverage() const;
  // Empty while the coverage is enough.
  std::string Shortfall(double threshold) const;
};

Result<Census> TakeCensus(Scheduler& scheduler, FaultSource& fault_source, const RemediationPolicy& policy);

// How near the fleet, or with a name one rack or leaf, is to its limits.
struct Headroom {
  std::size_t out = 0;
  std::size_t cap = 0;
  std::size_t lately = 0;
  std::size_t rate = 0;

  double Utilisation() const;
  // Why one more node would be too many. Empty if it would not.
  std::string Refusal(const RemediationPolicy& policy) const;
};

// A plan that is about to cordon counts as if it had, since it may have. `asking` is left out.
Headroom HeadroomOf(const std::string& group, const Census& census, const Book& book,
                    const std::map<std::int64_t, Plan>& plans, const RemediationPolicy& policy, Time now,
                    std::int64_t asking = 0);

// Why the breaker would trip again as soon as it was reset. Empty if it would not.
std::string WhyResetCannotHold(const Census& census, const Book& book,
                               const std::map<std::int64_t, Plan>& plans, const RemediationPolicy& policy,
                               Time now);

// Says so if the fault came with like ones on other hosts, which one switch or one cooling unit would
// explain.
std::string SharedCause(const NodeFault& fault, const std::map<std::string, NodeFault>& faults,
                        const Census& census);

}  // namespace walkdown::inline remediate
