// The fleet as it is now, from memory.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "live/fleet/fleet_views.h"
#include "live/incidents/incidents.h"
#include "report/chart_json.h"
#include "server/incident_json.h"
#include "server/routes/accusations.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"

/// @limits The web pages
/// Each page says when it has left something out.
///
/// - Fleet shows 96 hosts at first, and has filters by name and state.

namespace walkdown::inline server {
namespace {

struct HostView {
  HostStatus status;
  std::set<std::string> jobs;
  std::map<std::string, std::pair<GpuGauges, bool>> gpus;  // By name, with whether it is fresh.
};

struct FleetView {
  FleetView(const Fleet& fleet, const ServerConfig& config, Time now) : jobs(JobsOf(fleet, now)) {
    for (auto& [name, status] : HostsOf(fleet, config, now)) {
      if (status.expected) hosts[name].status = std::move(status);
    }
    for (const GpuStatus& gpu : GpusOf(fleet, now)) AddGpu(gpu);
    std::erase_if(jobs, [](const JobStatus& job) { return !job.running; });
    for (const JobStatus& job : jobs) {
      for (const std::string& key : job.hosts) {
        if (hosts.contains(key)) hosts[key].jobs.insert("job/" + job.id);
      }
    }
  }

  void AddGpu(const GpuStatus& gpu) {
    const auto host = hosts.find(gpu.host);
    if (host == hosts.end()) return;
    auto& gpus = host->second.gpus;
    // A GPU that was replaced, or that two sources name differently, stands once in its slot.
    const std::string slot = gpu.state.index ? fmt::format("{:04}", *gpu.state.index) : gpu.name;
    if (!gpus.contains(slot) || gpus[slot].first.time < gpu.state.time) gpus[slot] = {gpu.state, gpu.fresh};
  }

  std::map<std::string, HostView> hosts;
  std::vector<JobStatus> jobs;
};

Json HostJson(const std::string& name, const HostView& host, const Accusations& accusations) {
  Json gpus = Json::array();
  for (const auto& [slot, seen] : host.gpus) {
    const auto& [gpu, fresh] = seen;
    const std::string id =
        gpu.uuid.empty() ? fmt::format("gpu/{}/{}", name, gpu.index.value_or(0)) : "gpu/" + gpu.uuid;
    Json json = accusations.Of(id, fresh, gpu.IsIdle() ? "idle" : "ok");
    json["part"] = id;
    json["index"] = OrNull(gpu.index);
    json["utilisation"] = Rounded(fresh ? gpu.utilisation : std::nullopt);
    json["celsius"] = Rounded(fresh ? gpu.celsius : std::nullopt);
    gpus.push_back(std::move(json));
  }
  Json json =
      accusations.Of("host/" + name, host.status.heard, host.status.planned_by ? "maintenance" : "ok");
  json["part"] = "host/" + name;
  json["heard"] = TimeJson(host.status.newest_gpu);
  json["jobs"] = host.jobs;
  json["gpus"] = std::move(gpus);
  return json;
}

Json IdleJson(const FleetView& view, const Prices& prices) {
  std::size_t gpus = 0;
  double watts = 0;
  for (const auto& [name, host] : view.hosts) {
    for (const auto& [slot, seen] : host.gpus) {
      if (!seen.second || !seen.first.IsIdle()) continue;
      ++gpus;
      watts += seen.first.watts.value_or(0);
    }
  }
  const double cost = static_cast<double>(gpus) * prices.gpu_hour.value_or(0) +
                      watts / 1e3 * prices.kilowatt_hour.value_or(0);
  return {{"gpus", gpus},
          {"watts", Rounded(watts)},
          {"cost_per_hour", prices.gpu_hour || prices.kilowatt_hour ? Rounded(cost) : Json()}};
}

}  // namespace

Result<HttpReply> FleetRoutes::GetFleet(const HttpCall& call, std::string_view) const {
  const Time time = now();
  const FleetView view(fleet, *settings.Get(), time);
  std::vector<Incident> open = incidents.Recent();
  std::erase_if(open, [](const Incident& incident) { return incident.resolved.has_value(); });
  const Accusations accusations(fleet, open);

  const auto job_json = [&](const JobStatus& job) {
    const auto hurt = std::ranges::find_if(open, [&](const Incident& incident) {
      return incident.root_cause && incident.jobs.contains(job.id);
    });
    return Json{{"part", "job/" + job.id},
                {"ci_run", TextOrNull(job.ci_run)},
                {"start", Rfc3339(job.start)},
                {"hosts", job.hosts.size()},
                {"incident", hurt == open.end() ? Json() : Json(hurt->id)}};
  };
  const auto covered =
      std::ranges::count_if(view.hosts, [](const auto& host) { return host.second.status.heard; });
  Json json{{"schema", "walkdown.fleet/1"},
            {"now", Rfc3339(time)},
            {"coverage", {{"expected", view.hosts.size()}, {"covered", covered}}},
            {"idle", IdleJson(view, settings.Get()->prices)}};
  json["incidents"] = ArrayOf(open, [&](const Incident& one) { return IncidentJson(one, base_url(), time); });
  json["jobs"] = ArrayOf(view.jobs, job_json);
  json["hosts"] =
      ArrayOf(view.hosts, [&](const auto& host) { return HostJson(host.first, host.second, accusations); });
  return CompactJson(call, json);
}

}  // namespace walkdown::inline server
