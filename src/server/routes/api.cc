#include "server/routes/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "live/intake/own_host.h"
#include "live/intake/series_meaning.h"
#include "report/json_values.h"
#include "server/cluster/peers.h"
#include "server/remediation/remediation.h"
#include "server/routes/access.h"
#include "server/routes/parameters.h"

/// @limits The server's requests
/// - The body of an order or a note takes at most {kSmallBody bytes}. A larger one gets 413.

namespace walkdown::inline server {
namespace {

enum class Body : std::uint8_t { kSmall, kTelemetry, kFiles, kOrder };

struct Entry {
  std::string_view method;
  std::string_view path;  // One that ends in a slash takes more after it.
  Permission needs;
  Result<HttpReply> (*answer)(const RouteGroups&, const HttpCall&, std::string_view);
  Body body = Body::kSmall;
  bool slow = false;
};

template <typename Group>
const Group& GroupOf(Route Group::* /*route*/, const RouteGroups& groups) {
  return std::get<Group>(groups);
}

template <auto kRoute>
Result<HttpReply> To(const RouteGroups& groups, const HttpCall& call, std::string_view rest) {
  return (GroupOf(kRoute, groups).*kRoute)(call, rest);
}

template <HttpReply (*kFile)(const HttpCall&)>
Result<HttpReply> ToFile(const RouteGroups&, const HttpCall& call, std::string_view) {
  return kFile(call);
}

// Remediation runs on one server, whichever was asked.
template <auto kRoute>
Result<HttpReply> OnLeader(const RouteGroups& groups, const HttpCall& call, std::string_view rest) {
  const RemediationRoutes& routes = GroupOf(kRoute, groups);
  if (std::optional<Result<HttpReply>> reply = routes.peers.AskLeader(call)) return std::move(*reply);
  TRY(routes.remediation.Lead());
  return To<kRoute>(groups, call, rest);
}

using enum Permission;

constexpr auto kRoutes = std::to_array<Entry>({
    {"GET", "/", kNone, ToFile<GetPage>},
    {"GET", "/fleet", kNone, ToFile<GetPage>},
    {"GET", "/incidents", kNone, ToFile<GetPage>},
    {"GET", "/incidents/", kNone, ToFile<GetPage>},
    {"GET", "/job", kNone, ToFile<GetPage>},
    {"GET", "/part", kNone, ToFile<GetPage>},
    {"GET", "/live", kNone, ToFile<GetPage>},
    {"GET", "/topology", kNone, ToFile<GetPage>},
    {"GET", "/storage", kNone, ToFile<GetPage>},
    {"GET", "/search", kNone, ToFile<GetPage>},
    {"GET", "/explain", kNone, ToFile<GetPage>},
    {"GET", "/history", kNone, ToFile<GetPage>},
    {"GET", "/runs", kNone, ToFile<GetPage>},
    {"GET", "/remediation", kNone, ToFile<GetPage>},
    {"GET", "/run", kNone, ToFile<GetPage>},
    {"GET", "/assets/app.js", kNone, ToFile<GetScript>},
    {"GET", "/assets/app.css", kNone, ToFile<GetStyle>},
    {"GET", "/api/v1/openapi.json", kNone, ToFile<GetOpenApi>},
    {"GET", "/healthz", kNone, To<&StatusRoutes::GetHealth>},
    {"GET", "/metrics", kRead, To<&StatusRoutes::GetMetrics>},

    {"POST", "/api/v1/write", kAnyHost, To<&IngestRoutes::PostRemoteWrite>, Body::kTelemetry},
    {"POST", "/v1/metrics", kAnyHost, To<&IngestRoutes::PostOtlpMetrics>, Body::kTelemetry},
    {"POST", "/v1/logs", kAnyHost, To<&IngestRoutes::PostOtlpLogs>, Body::kTelemetry},
    {"POST", "/v1/traces", kAnyHost, To<&IngestRoutes::PostOtlpTraces>, Body::kTelemetry},
    {"POST", "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export", kAnyHost,
     To<&IngestRoutes::PostOtlpMetrics>, Body::kTelemetry},
    {"POST", "/opentelemetry.proto.collector.logs.v1.LogsService/Export", kAnyHost,
     To<&IngestRoutes::PostOtlpLogs>, Body::kTelemetry},
    {"POST", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", kAnyHost,
     To<&IngestRoutes::PostOtlpTraces>, Body::kTelemetry},
    {"POST", "/api/v1/observations", kOwnHost, To<&IngestRoutes::PostObservations>, Body::kTelemetry},
    {"POST", "/api/v1/files", kAnyHost, To<&IngestRoutes::PostFiles>, Body::kTelemetry},
    {"POST", "/api/v1/evidence", kIngest, To<&UploadRoutes::PostEvidence>, Body::kFiles, true},
    {"GET", "/api/v1/evidence", kRead, To<&UploadRoutes::GetUploads>},
    {"POST", "/api/v1/evidence/", kIngest, To<&UploadRoutes::PostAmendment>},
    {"DELETE", "/api/v1/evidence/", kAdmin, To<&UploadRoutes::DeleteUpload>},
    {"GET", "/api/v1/explain", kRead, To<&VerdictRoutes::GetExplain>, Body::kSmall, true},
    {"GET", "/api/v1/observations", kRead, To<&VerdictRoutes::GetObservations>, Body::kSmall, true},
    {"GET", "/api/v1/logs", kRead, To<&RecordRoutes::GetLogs>, Body::kSmall, true},
    {"GET", "/api/v1/traces", kRead, To<&RecordRoutes::GetTraces>, Body::kSmall, true},
    {"GET", "/api/v1/flows", kRead, To<&TrafficRoutes::GetFlows>, Body::kSmall, true},
    {"GET", "/api/v1/fleet", kRead, To<&FleetRoutes::GetFleet>},
    {"GET", "/api/v1/live", kRead, To<&TrafficRoutes::GetLive>},
    {"GET", "/api/v1/search", kRead, To<&SearchRoutes::GetSearch>, Body::kSmall, true},
    {"GET", "/api/v1/report", kRead, To<&VerdictRoutes::GetReport>, Body::kSmall, true},
    {"GET", "/api/v1/job", kRead, To<&VerdictRoutes::GetJob>, Body::kSmall, true},
    {"GET", "/api/v1/part", kRead, To<&VerdictRoutes::GetPart>, Body::kSmall, true},
    {"GET", "/api/v1/topology", kRead, To<&TopologyRoutes::GetTopology>, Body::kSmall, true},
    {"GET", "/api/v1/storage", kRead, To<&StorageRoutes::GetStorage>, Body::kSmall, true},
    {"POST", "/api/v1/runs", kIngest, To<&RunRoutes::PostRun>, Body::kFiles, true},
    {"GET", "/api/v1/runs", kRead, To<&RunRoutes::GetRuns>, Body::kSmall, true},
    {"GET", "/api/v1/runs/", kRead, To<&RunRoutes::GetRun>, Body::kSmall, true},
    {"POST", "/api/v1/runs/", kAdmin, To<&RunRoutes::PostRunAction>, Body::kSmall, true},
    {"GET", "/api/v1/run-manifests", kRead, To<&RunRoutes::GetManifests>, Body::kSmall, true},
    {"GET", "/api/v1/wanted-profiles", kAnyHost, To<&ProfileRoutes::GetWantedProfiles>},
    {"POST", "/api/v1/profiles", kAnyHost, To<&ProfileRoutes::PostProfile>, Body::kFiles, true},
    {"GET", "/api/v1/profiles", kRead, To<&ProfileRoutes::GetProfiles>},
    {"GET", "/api/v1/profiles/", kRead, To<&ProfileRoutes::GetProfile>, Body::kSmall, true},
    {"GET", "/api/v1/incidents", kRead, To<&IncidentRoutes::GetIncidents>},
    {"GET", "/api/v1/incidents/", kRead, To<&IncidentRoutes::GetIncident>},
    {"GET", "/api/v1/precision", kRead, To<&IncidentRoutes::GetPrecision>},
    {"GET", "/api/v1/history", kRead, To<&HistoryRoutes::GetHistory>, Body::kSmall, true},
    {"POST", "/api/v1/incidents/", kAdmin, To<&IncidentRoutes::PostIncidentAction>, Body::kOrder},
    {"POST", "/api/v1/maintenance", kAdmin, To<&IncidentRoutes::PostMaintenance>, Body::kOrder},
    {"POST", "/api/v1/health-events", kAnyHost, OnLeader<&RemediationRoutes::PostHealthEvents>},
    {"POST", "/datamodels.PlatformConnector/HealthEventOccurredV1", kAnyHost,
     OnLeader<&RemediationRoutes::PostHealthEvents>},
    {"GET", "/api/v1/remediation", kRead, OnLeader<&RemediationRoutes::GetRemediation>},
    {"GET", "/api/v1/remediation/plans", kRead, To<&RemediationRoutes::GetPlans>},
    {"GET", "/api/v1/remediation/history", kRead, To<&RemediationRoutes::GetRemediationHistory>},
    {"GET", "/api/v1/remediation/report", kRead, To<&RemediationRoutes::GetRemediationReport>, Body::kSmall,
     true},
    {"POST", "/api/v1/remediation/", kAdmin, OnLeader<&RemediationRoutes::PostOrder>, Body::kOrder},
    {"POST", "/peer/samples", kAdmin, To<&PeerRoutes::PostPeerSamples>, Body::kFiles},
    {"POST", "/peer/logs", kAdmin, To<&PeerRoutes::PostPeerLogs>, Body::kFiles},
    {"POST", "/peer/datagrams", kAdmin, To<&PeerRoutes::PostPeerDatagrams>, Body::kFiles},
});

bool Serves(const Entry& entry, std::string_view path) {
  // People type the address of a page with a slash at its end, too.
  if (entry.answer == ToFile<GetPage> && path.ends_with('/') && path.substr(0, path.size() - 1) == entry.path)
    return true;
  return entry.path.size() > 1 && entry.path.ends_with('/') ? path.starts_with(entry.path)
                                                            : path == entry.path;
}

const Entry* RouteOf(const HttpCall& call) {
  const std::string_view method = call.method == "HEAD" ? std::string_view("GET") : call.method;
  const auto* const found = std::ranges::find_if(
      kRoutes, [&](const Entry& entry) { return entry.method == method && Serves(entry, call.path); });
  return found == kRoutes.end() ? nullptr : found;
}

int StatusOf(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kDenied: return 403;
    case ErrorKind::kNotFound: return 404;
    case ErrorKind::kTooLarge: return 413;
    case ErrorKind::kUnavailable: return 503;
    case ErrorKind::kUnreadable: return 500;
    default: return 400;
  }
}

}  // namespace

Api::Api(RouteGroups groups, const Settings& settings, const Peers& peers)
    : groups_(std::move(groups)), settings_(settings), peers_(peers) {
  auto& more_metrics = std::get<StatusRoutes>(groups_).more_metrics;
  more_metrics = [this, others = more_metrics](std::vector<Metric>& metrics) {
    if (others) others(metrics);
    const std::scoped_lock lock(mutex_);
    for (const auto& [status, count] : refusals_)
      metrics.push_back({"walkdown_requests_refused_total",
                         "Requests that were refused",
                         static_cast<double>(count),
                         {{"status", std::to_string(status)}}});
  };
}

HttpReply Api::Refuse(const HttpCall& call, int status, const std::string& why) {
  {
    const std::scoped_lock lock(mutex_);
    ++refusals_[status];
  }
  const std::string told = Printable(why);
  const std::string type = call.Header("content-type");
  HttpReply reply{.status = status, .body = Dump({{"error", told}, {"message", told}})};
  if (type.starts_with("application/grpc")) reply.body = told;
  if (call.path.starts_with("/v1/") && type.starts_with("application/x-protobuf"))
    reply = {status, "application/x-protobuf", OtlpFailure(told)};
  if (status == 429 || status == 503) reply.headers.emplace_back("Retry-After", "5");
  if (status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  // The web interface asks for the token itself, and a browser would put its own dialog over that.
  if (status == 401 && !call.headers.contains("x-requested-with"))
    reply.headers.emplace_back("WWW-Authenticate", R"(Basic realm="walkdown")");
  return reply;
}

Admission Api::Admit(const HttpCall& call) {
  constexpr std::size_t kSmallBody = 1 << 20;
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  const Entry* const route = RouteOf(call);
  // The peer has checked its own caller.
  const bool relayed = peers_.Sent(call);
  if (const std::optional<Denial> denial =
          Deny(call, route == nullptr || relayed ? kNone : route->needs, *config)) {
    HttpReply reply = Refuse(call, denial->status, denial->why);
    if (denial->lacks_scope)
      reply.headers.emplace_back("WWW-Authenticate", R"(Bearer error="insufficient_scope")");
    return {.refusal = reply};
  }
  if (route == nullptr && call.method == "GET" && !call.path.starts_with("/api/") &&
      call.Header("accept").contains("text/html")) {
    HttpReply page = GetPage(call);
    page.status = 404;
    return {.refusal = page};
  }
  if (route == nullptr) {
    std::vector<std::string> methods;
    for (const Entry& entry : kRoutes) {
      if (Serves(entry, call.path)) methods.emplace_back(entry.method);
    }
    if (methods.empty()) return {.refusal = Refuse(call, 404, "there is no route " + Excerpt(call.path))};
    HttpReply reply = Refuse(call, 405, "this route takes " + Join(methods, " and "));
    reply.headers.emplace_back("Allow", Join(methods, ", "));
    return {.refusal = reply};
  }
  const std::array sizes{kSmallBody, config->limits.body, config->limits.upload, kSmallBody};
  return {.largest_body = sizes.at(static_cast<std::size_t>(route->body)),
          .slow = route->slow,
          .relayed = relayed,
          .order = route->body == Body::kOrder};
}

HttpReply Api::Answer(const HttpCall& call) {
  const Entry* const route = RouteOf(call);
  if (route == nullptr) return Refuse(call, 404, "there is no route " + Excerpt(call.path));
  if (const Result<void> known = CheckParameters(route->method, route->path, call); !known)
    return Refuse(call, 400, ToString(known.error()));
  // The answer by which a sender knows to fall back to version 1.0.
  if (call.Header("content-type").contains("io.prometheus.write.v2"))
    return Refuse(call, 415, "send remote write 1.0: prometheus.WriteRequest");
  if (const std::string own = peers_.CallerOf(call).host;
      !own.empty() && !call.Query("host").empty() && DeviceKey(call.Query("host")) != own)
    return Refuse(call, 403, OnlyFor(own, call.Query("host")));
  Result<HttpReply> reply =
      route->answer(groups_, call, std::string_view(call.path).substr(route->path.size()));
  if (reply) return std::move(*reply);
  // After 500, an OTLP sender drops its data. After 503 it tries again.
  const int status = StatusOf(reply.error().kind);
  const bool ingests = route->needs >= kOwnHost && route->needs <= kIngest;
  return Refuse(call, status == 500 && ingests ? 503 : status, ToString(reply.error()));
}

std::vector<std::pair<std::string, std::string>> Api::Routes() {
  std::vector<std::pair<std::string, std::string>> routes;
  for (const Entry& entry : kRoutes) routes.emplace_back(entry.method, entry.path);
  return routes;
}

HttpHandler Api::Handler() {
  return {std::bind_front(&Api::Admit, this), std::bind_front(&Api::Answer, this),
          std::bind_front(&Api::Refuse, this)};
}

}  // namespace walkdown::inline server
