#pragma once

#include "live/monitor.h"
#include "server/attribution.h"
#include "server/cluster/peers.h"
#include "server/history_metrics.h"
#include "server/kept_evidence.h"
#include "server/remediation/remediation.h"
#include "server/routes/api.h"
#include "server/run_store.h"

namespace walkdown::inline server {

// Builds what stands between a monitor and the sockets, and gives each part what it uses. It has no threads.
struct ServerParts {
  struct Surroundings {
    Clock now;
    Log log;
    BaseUrl base_url;
    // Each may be empty.
    std::function<void(const SampleBatch&)> before_samples;
    std::function<void(std::vector<Metric>&)> more_metrics;
  };

  ServerParts(Monitor& monitor, const Surroundings& around);

  Uploads uploads;
  Attribution attribution;
  RunStore run_store;
  Remediation remediation;
  Peers peers;
  ScopeChooser scopes;
  EvidenceReader reader;
  IncidentBundles bundles;
  HistoryMetrics history_metrics;
  Api api;

 private:
  RouteGroups Routes(Monitor& monitor, const Surroundings& around);
};

}  // namespace walkdown::inline server
