#pragma once

#include <nlohmann/json_fwd.hpp>

#include "live/monitor.h"
#include "net/http_server.h"
#include "server/uploads.h"

namespace walkdown {

class Attribution;

// One sample for /metrics.
struct Metric {
  std::string_view name;  // One that ends in _total is a counter.
  std::string_view help;
  double value = 0;
  std::vector<std::pair<std::string_view, std::string>> labels;
};

// What the routes work on.
struct Services {
  Monitor& monitor;
  Uploads& uploads;
  Attribution& attribution;
  Clock now;
  std::function<std::string()> base_url;
  // Each may be empty.
  std::function<void(const SampleBatch&)> before_samples;
  std::function<void(std::vector<Metric>&)> more_metrics;
};

// `rest` is what follows the route's path.
using Route = Result<HttpReply>(Services& services, const HttpCall& call, std::string_view rest);

// ingest_routes.cc
Route PostRemoteWrite, PostOtlpMetrics, PostOtlpLogs, PostOtlpTraces, PostObservations, PostFiles,
    PostEvidence;
// evidence_routes.cc
Route GetExplain, GetObservations, GetUploads, DeleteUpload, GetLogs, GetTraces, GetFlows;
// incident_routes.cc
Route GetHome, GetIncidents, GetIncident, GetIncidentPage, PostIncidentAction, PostMaintenance;
// metrics_page.cc
Route GetMetrics;

nlohmann::ordered_json IncidentJson(const Incident& incident, const std::string& base_url, Time now);

// Where a request's whole number is absent, `fallback`.
Result<std::int64_t> NumberIn(const HttpCall& call, const std::string& name, std::int64_t fallback,
                              std::int64_t most);

}  // namespace walkdown
