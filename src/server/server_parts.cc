#include "server/server_parts.h"

namespace walkdown::inline server {

ServerParts::ServerParts(Monitor& monitor, const Surroundings& around)
    : uploads(monitor.stores, monitor.settings),
      attribution(monitor.stores, monitor.fleet),
      run_store(monitor, around.log),
      remediation(monitor, around.now, around.log),
      peers(monitor),
      scopes(monitor.fleet, monitor.stores.state, monitor.incidents, monitor.settings),
      reader(monitor.settings, monitor.stores, scopes, monitor.incidents, uploads, around.now),
      bundles(monitor, reader),
      api(Routes(monitor, around), monitor.settings, peers) {}

RouteGroups ServerParts::Routes(Monitor& monitor, const Surroundings& around) {
  const auto write_samples = [&monitor, now = around.now](const SampleBatch& batch) {
    return monitor.WriteLabelled(batch, now());
  };
  return {IngestRoutes{monitor.settings, monitor.fleet, monitor.records, monitor.replicator, peers,
                       around.now, around.before_samples},
          PeerRoutes{monitor.settings, monitor.records, monitor.replicator, peers, around.now, write_samples},
          UploadRoutes{uploads, around.now, around.base_url},
          VerdictRoutes{reader, around.now},
          RecordRoutes{monitor.stores, around.now},
          TrafficRoutes{monitor.fleet, monitor.traffic, attribution, around.now},
          IncidentRoutes{monitor.fleet, monitor.stores.state, monitor.incidents, peers, around.now,
                         around.base_url, around.log},
          HistoryRoutes{monitor.stores.state, around.now},
          FleetRoutes{monitor.settings, monitor.fleet, monitor.incidents, around.now, around.base_url},
          TopologyRoutes{monitor.settings, monitor.stores, scopes, monitor.fleet, monitor.incidents,
                         around.now, around.base_url},
          StorageRoutes{monitor.settings, monitor.stores, monitor.fleet, scopes, around.now},
          SearchRoutes{monitor.stores.state, monitor.fleet, uploads, run_store, around.now},
          RunRoutes{monitor.settings, run_store, around.now, around.base_url},
          ProfileRoutes{monitor.settings, monitor.stores, monitor.fleet, monitor.incidents, around.now},
          RemediationRoutes{monitor.settings, remediation, peers, around.now},
          StatusRoutes{monitor, attribution, remediation, history_metrics, around.now, around.more_metrics}};
}

}  // namespace walkdown::inline server
