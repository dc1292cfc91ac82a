#pragma once

#include <functional>
#include <tuple>

#include "base/log.h"
#include "base/time.h"
#include "net/http_server.h"
#include "server/metric.h"

namespace walkdown::inline wire {
struct SampleBatch;
}  // namespace walkdown::inline wire

namespace walkdown::inline store {
class StateStore;
}  // namespace walkdown::inline store

namespace walkdown::inline live {
class Fleet;
class FleetReplicator;
class Incidents;
class Monitor;
class RecordIntake;
class ScopeChooser;
class Settings;
class Stores;
class Traffic;
struct Receipt;
}  // namespace walkdown::inline live

// Each group of routes holds what it uses, and nothing else.
namespace walkdown::inline server {

class Attribution;
class EvidenceReader;
class HistoryMetrics;
class Peers;
class Remediation;
class RunStore;
class Uploads;

// `rest` is what follows the route's path.
using Route = Result<HttpReply>(const HttpCall& call, std::string_view rest) const;
using BaseUrl = std::function<std::string()>;

// ingest_routes.cc. `before_samples` may be empty.
struct IngestRoutes {
  const Settings& settings;
  Fleet& fleet;
  RecordIntake& records;
  FleetReplicator& replicator;
  Peers& peers;
  Clock now;
  std::function<void(const SampleBatch&)> before_samples;

  Route PostRemoteWrite, PostOtlpMetrics, PostOtlpLogs, PostOtlpTraces, PostObservations, PostFiles;
};

// peer_routes.cc
struct PeerRoutes {
  const Settings& settings;
  RecordIntake& records;
  FleetReplicator& replicator;
  Peers& peers;
  Clock now;
  std::function<Result<Receipt>(const SampleBatch&)> write_samples;

  Route PostPeerSamples, PostPeerLogs, PostPeerDatagrams;
};

// upload_routes.cc
struct UploadRoutes {
  Uploads& uploads;
  Clock now;
  BaseUrl base_url;

  Route PostEvidence, PostAmendment, GetUploads, DeleteUpload;
};

// verdict_routes.cc and part_routes.cc
struct VerdictRoutes {
  const EvidenceReader& reader;
  Clock now;

  Route GetExplain, GetObservations, GetReport, GetJob, GetPart;
};

// record_routes.cc
struct RecordRoutes {
  Stores& stores;
  Clock now;

  Route GetLogs, GetTraces;
};

// traffic_routes.cc
struct TrafficRoutes {
  const Fleet& fleet;
  Traffic& traffic;
  Attribution& attribution;
  Clock now;

  Route GetFlows, GetLive;
};

// incident_routes.cc
struct IncidentRoutes {
  Fleet& fleet;
  StateStore& state;
  Incidents& incidents;
  Peers& peers;
  Clock now;
  BaseUrl base_url;
  Log log;

  Route GetIncidents, GetIncident, GetPrecision, PostIncidentAction, PostMaintenance;
};

// history_routes.cc
struct HistoryRoutes {
  StateStore& state;
  Clock now;

  Route GetHistory;
};

// fleet_routes.cc
struct FleetRoutes {
  const Settings& settings;
  const Fleet& fleet;
  Incidents& incidents;
  Clock now;
  BaseUrl base_url;

  Route GetFleet;
};

// topology_routes.cc
struct TopologyRoutes {
  const Settings& settings;
  Stores& stores;
  const ScopeChooser& scopes;
  const Fleet& fleet;
  Incidents& incidents;
  Clock now;
  BaseUrl base_url;

  Route GetTopology;
};

// storage_routes.cc
struct StorageRoutes {
  const Settings& settings;
  Stores& stores;
  const Fleet& fleet;
  const ScopeChooser& scopes;
  Clock now;

  Route GetStorage;
};

// search_routes.cc
struct SearchRoutes {
  StateStore& state;
  const Fleet& fleet;
  Uploads& uploads;
  RunStore& run_store;
  Clock now;

  Route GetSearch;
};

// run_routes.cc
struct RunRoutes {
  const Settings& settings;
  RunStore& run_store;
  Clock now;
  BaseUrl base_url;

  Route PostRun, PostRunAction, GetRuns, GetManifests, GetRun;
};

// profile_routes.cc
struct ProfileRoutes {
  const Settings& settings;
  Stores& stores;
  const Fleet& fleet;
  Incidents& incidents;
  Clock now;

  Route GetWantedProfiles, PostProfile, GetProfiles, GetProfile;
};

// remediation_routes.cc
struct RemediationRoutes {
  const Settings& settings;
  Remediation& remediation;
  Peers& peers;
  Clock now;

  Route GetRemediation, GetPlans, GetRemediationHistory, GetRemediationReport, PostOrder, PostHealthEvents;
};

// metrics_page.cc, which reports on every part. `more_metrics` may be empty.
struct StatusRoutes {
  Monitor& monitor;
  Attribution& attribution;
  Remediation& remediation;
  const HistoryMetrics& history;
  Clock now;
  std::function<void(std::vector<Metric>&)> more_metrics;

  Route GetMetrics, GetHealth;
};

using RouteGroups =
    std::tuple<IngestRoutes, PeerRoutes, UploadRoutes, VerdictRoutes, RecordRoutes, TrafficRoutes,
               IncidentRoutes, HistoryRoutes, FleetRoutes, TopologyRoutes, StorageRoutes, SearchRoutes,
               RunRoutes, ProfileRoutes, RemediationRoutes, StatusRoutes>;

// web_routes.cc, which needs nothing.
HttpReply GetPage(const HttpCall& call);
HttpReply GetScript(const HttpCall& call);
HttpReply GetStyle(const HttpCall& call);
HttpReply GetOpenApi(const HttpCall& call);

}  // namespace walkdown::inline server
