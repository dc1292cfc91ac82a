// The fabric at one time, with what each link carried and lost.
#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/localise/job_path.h"
#include "live/fleet/fleet_views.h"
#include "live/schedule/inquiry.h"
#include "report/chart_json.h"
#include "report/json.h"
#include "server/incident_json.h"
#include "server/routes/accusations.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "sources/case.h"
#include "sources/moment.h"
#include "survey/topology.h"

/// @limits The web pages
/// - Above 300 links, Topology shows only those that are down, have errors, differ from the plan, or belong
///   to the chosen device or a small job. Above 128 devices, it takes the load from the switches.

namespace walkdown::inline server {
namespace {

// Rates are the mean over this long, which holds two scrapes at the slowest usual interval.
constexpr Duration kRateWindow = 130s;

class TopologyWriter {
 public:
  TopologyWriter(const Evidence& evidence, Time at, bool with_job, const Accusations& accusations)
      : evidence_(evidence), graph_(evidence.graph), at_(at), accusations_(accusations) {
    if (with_job && evidence.job) path_.emplace(evidence, at);
  }

  Json Devices() const {
    Json devices = Json::array();
    for (const PartKind kind : {PartKind::kSwitch, PartKind::kHost}) {
      for (const PartIndex device : graph_.OfKind(kind))
        devices.push_back(
            {{"part", graph_[device].Id()}, {"job", OnPathJson(device)}, {"incident", IncidentOn({device})}});
    }
    return devices;
  }

  Json Links() const {
    Json links = Json::array();
    for (const PartIndex link : graph_.OfKind(PartKind::kLink)) {
      const std::vector<PartIndex> ends = graph_.Ends(link);
      const std::optional<Edge> cable = graph_.CableAt(ends.front(), at_);
      if (!cable || cable->to != link) continue;
      std::optional<bool> up;
      for (const PartIndex end : ends) {
        if (const std::optional<Reading> state = evidence_.series.Latest(end, Signal::kLinkUp))
          up = up.value_or(true) && state->value > 0;
      }
      const Json counted = Largest(ends, {Signal::kTxBytes});
      links.push_back(
          {{"part", graph_[link].Id()},
           {"devices",
            ArrayOf(ends, [&](PartIndex end) { return graph_[graph_[end].parent.value_or(end)].Id(); })},
           {"basis", ToString(cable->basis)},
           {"up", OrNull(up)},
           {"bytes_per_second", counted.is_null() ? Largest(ends, {Signal::kSampledTxRate}) : counted},
           {"errors_per_second",
            Largest(ends, {Signal::kFrameErrors, Signal::kSymbolErrors, Signal::kTxDiscards})},
           {"job", OnPathJson(link)},
           {"incident", IncidentOn({link, ends.front(), ends.back()})}});
    }
    return links;
  }

  Json Nvlinks(const std::string& host) const {
    Json gpus = Json::array();
    const std::optional<PartIndex> holder = graph_.Find("host/" + host);
    for (const PartIndex gpu : holder ? graph_.Children(*holder, PartKind::kGpu) : std::vector<PartIndex>()) {
      std::vector<PartIndex> parts = graph_.Children(gpu, PartKind::kNvlink);
      Json down = Json::array();
      for (const PartIndex link : parts) {
        const std::optional<Reading> speed = evidence_.series.Latest(link, Signal::kNvlinkSpeed);
        if (speed && speed->value == 0) down.push_back(graph_[link].Id());
      }
      parts.push_back(gpu);
      gpus.push_back({{"part", graph_[gpu].Id()},
                      {"index", OrNull(graph_[gpu].number)},
                      {"down", down},
                      {"bytes_per_second", Largest({gpu}, {Signal::kNvlinkThroughput})},
                      {"errors_per_second", Largest(parts, {Signal::kNvlinkReplays, Signal::kNvlinkCrcErrors,
                                                            Signal::kNvlinkRecoveries})},
                      {"job", OnPathJson(gpu)},
                      {"incident", IncidentOn(parts)}});
    }
    return gpus;
  }

 private:
  Json IncidentOn(const std::vector<PartIndex>& parts) const {
    std::vector<std::string> ids;
    for (const PartIndex part : parts) ids.push_back(graph_[part].Id());
    return accusations_.IncidentOn(ids);
  }

  std::string_view OnPathJson(PartIndex part) const {
    constexpr auto kNames = std::to_array<std::string_view>({"no", "maybe", "yes"});
    return kNames.at(static_cast<std::size_t>(path_ ? path_->Holds(part) : OnPath::kNo));
  }

  // Null when none of them was measured.
  Json Largest(const std::vector<PartIndex>& parts, std::initializer_list<Signal> signals) const {
    std::optional<double> largest;
    for (const PartIndex part : parts) {
      for (const Signal signal : signals)
        largest = std::max(largest, Mean(Values(evidence_.series.CurveOf(part, signal))));
    }
    return Rounded(largest);
  }

  const Evidence& evidence_;
  const Graph& graph_;
  Time at_;
  const Accusations& accusations_;
  std::optional<JobPath> path_;
};

// Those whose fault stood then. Root causes come first.
Result<std::vector<Incident>> IncidentsAt(Incidents& incidents, std::optional<Time> at) {
  TRY_ASSIGN(std::vector<Incident> found,
             incidents.List({.state = at ? "" : "open", .limit = -1}, [&](const Incident& one) {
               const Time began = std::min(one.opened, one.onset.value_or(one.opened));
               // A time that is printed has lost its fraction.
               return !one.IsUnexplained() &&
                      (!at || (began < *at + 1s && one.resolved.value_or(*at) >= *at));
             }));
  std::ranges::stable_partition(found, &Incident::root_cause);
  return found;
}

}  // namespace

Result<HttpReply> TopologyRoutes::GetTopology(const HttpCall& call, std::string_view) const {
  const Time time = now();
  TRY_ASSIGN(const Time at, call.Query("at").empty() ? time : ParseMoment("at", call.Query("at"), time, {}));
  TRY_ASSIGN(const std::vector<Incident> standing,
             IncidentsAt(incidents, call.Query("at").empty() ? std::nullopt : std::optional(at)));
  std::string host = WithoutPrefix(call.Query("host"), "host/");
  const auto on_nvlinks =
      std::ranges::find_if(standing, [](const Incident& one) { return one.part.Gpu().has_value(); });
  if (host.empty() && on_nvlinks != standing.end()) host = KeyOfDevice(fleet, on_nvlinks->host);
  TRY_ASSIGN(const Scope scope,
             scopes.OfFabric(WithoutPrefix(call.Query("job"), "job/"), host, {at - kRateWindow, at}));

  const bool with_job = !scope.other_jobs.empty();
  Case read{
      .question = {.job = with_job ? scope.other_jobs.front().id : "", .asked = scope.window, .today = time}};
  TRY(Gather(stores, scope, settings.Get()->aliases,
             [&](Observations source) { read.sources.push_back(std::move(source)); }));
  TRY_ASSIGN(const Evidence evidence, ResolveCase(std::move(read)));

  const Accusations accusations(fleet, standing);
  const TopologyWriter writer(evidence, at, with_job, accusations);
  Json json{{"schema", "walkdown.topology/1"},
            {"now", Rfc3339(time)},
            {"at", Rfc3339(at)},
            {"job_runs", with_job},
            {"cabling", Json::parse(SurveyJson(SurveyFabric(evidence, at)))["cabling"]}};
  json["devices"] = writer.Devices();
  json["links"] = writer.Links();
  json["incidents"] =
      ArrayOf(standing, [&](const Incident& one) { return IncidentJson(one, base_url(), time); });
  json["nvlinks_of"] = host.empty() ? Json() : Json("host/" + host);
  json["nvlinks"] = writer.Nvlinks(host);
  return CompactJson(call, json);
}

}  // namespace walkdown::inline server
