// Latency percentiles by disk and by job.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "live/fleet/fleet_views.h"
#include "live/intake/storage_latency.h"
#include "live/schedule/inquiry.h"
#include "report/chart_json.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"

/// @limits The web pages
/// - Storage reads {kMostHosts} hosts, the flagged ones first, and shows the {kMostRows} slowest rows.

namespace walkdown::inline server {
namespace {

// These keep an answer near a second.
constexpr std::size_t kMostHosts = 256;
constexpr std::size_t kMostRows = 200;
constexpr Duration kDefaultWindow = 15min;
constexpr Duration kLongestStorageWindow = 24h;

struct Hosts {
  std::size_t asked = 0;
  std::map<std::string, std::set<std::string>> read;  // With their spellings.
};

// The last that had begun by the end of the window. Empty when no job is asked about.
Result<std::optional<JobRun>> RunAsked(const StorageRoutes& routes, const HttpCall& call,
                                       const Interval& window) {
  const std::string job = WithoutPrefix(call.Query("job"), "job/");
  if (job.empty()) return std::nullopt;
  TRY_ASSIGN(const std::vector<JobRun> runs, routes.scopes.RunsOf(job, Time()));
  if (runs.empty()) return Failure(ErrorKind::kNotFound, "the server has no data on job " + Excerpt(job));
  const auto run = std::ranges::find_if(runs, [&](const JobRun& one) { return one.start < window.to; });
  if (run == runs.end())
    return Failure(ErrorKind::kNotFound, fmt::format("job {} had not begun by then", Excerpt(job)));
  return *run;
}

// Before and after a job, its disks served others.
Interval WindowFor(Interval asked, const std::optional<JobRun>& run, Time now) {
  if (asked.to == Interval{}.to) asked.to = now;
  const bool ended = run && (run->end || !run->RunsAt(now));
  if (ended) asked.to = std::min(asked.to, run->end.value_or(run->last_seen));
  if (asked.from == Interval{}.from || (ended && asked.from >= asked.to))
    asked.from = asked.to - (ended ? kLongestStorageWindow : kDefaultWindow);
  if (run) asked.from = std::max(asked.from, std::min(run->start, asked.to - 1s));
  return asked;
}

// The flagged ones first.
Result<Hosts> HostsAsked(const StorageRoutes& routes, const HttpCall& call, const std::optional<JobRun>& run,
                         Time now) {
  std::vector<std::string> names;
  for (const auto& [name, status] : HostsOf(routes.fleet, *routes.settings.Get(), now)) {
    if (status.expected) names.push_back(name);
  }
  if (run) names.assign(run->hosts.begin(), run->hosts.end());
  if (const std::string host = WithoutPrefix(call.Query("host"), "host/"); !host.empty()) {
    names = {host};
    if (!DeviceNamed(routes.fleet, host))
      return Failure(ErrorKind::kNotFound, "the server has no data on " + Excerpt(host));
  }
  std::set<std::string> flagged;
  for (const std::string& key : routes.fleet.flags().Flagged(now, Alarm::kFaint))
    flagged.insert(KeyOfDevice(routes.fleet, key));
  std::ranges::stable_partition(
      names, [&](const std::string& name) { return flagged.contains(KeyOfDevice(routes.fleet, name)); });
  Hosts hosts{.asked = names.size()};
  for (const std::string& name : std::span(names).first(std::min(names.size(), kMostHosts))) {
    const DeviceSpellings host = DeviceNamed(routes.fleet, name).value_or(DeviceSpellings{name});
    hosts.read[host.key] = host.spellings;
  }
  return hosts;
}

// The slowest first.
Json RowsJson(const std::map<StorageLatency::Key, Latency>& latencies) {
  std::vector<std::pair<double, Json>> rows;
  for (const auto& [key, latency] : latencies) {
    const Histogram whole = latency.Whole();
    double requests = whole.empty() ? latency.reads : 0;
    for (const auto& [bound, count] : whole) requests += count;
    if (requests == 0) continue;
    const std::optional<double> mean = latency.reads > 0 && latency.read_seconds > 0
                                           ? std::optional(latency.read_seconds / latency.reads)
                                           : std::nullopt;
    rows.emplace_back(Percentile(whole, 0.99).value_or(mean.value_or(0)),
                      Json{{"part", key.name},
                           {"operation", key.operation},
                           {"requests", requests},
                           {"mean", Rounded(mean)},
                           {"p50", Rounded(Percentile(whole, 0.5))},
                           {"p90", Rounded(Percentile(whole, 0.9))},
                           {"p99", Rounded(Percentile(whole, 0.99))},
                           {"p99_over_time", ArrayOf(latency.slices, [](const Histogram& slice) {
                              return Rounded(Percentile(slice, 0.99));
                            })}});
  }
  std::ranges::stable_sort(rows, std::greater(), &std::pair<double, Json>::first);
  return ArrayOf(std::span(rows).first(std::min(rows.size(), kMostRows)),
                 [](const auto& row) { return row.second; });
}

}  // namespace

Result<HttpReply> StorageRoutes::GetStorage(const HttpCall& call, std::string_view) const {
  const Time time = now();
  TRY_ASSIGN(const Interval asked, WindowIn(call, time));
  TRY_ASSIGN(const std::optional<JobRun> run, RunAsked(*this, call, asked));
  const Interval window = WindowFor(asked, run, time);
  if (window.Length() <= 0s || window.Length() > kLongestStorageWindow)
    return Failure(ErrorKind::kUsage, "expected a range in the past, of at most 24 hours", "from");
  TRY_ASSIGN(const Hosts hosts, HostsAsked(*this, call, run, time));

  const std::shared_ptr<const ServerConfig> config = settings.Get();
  std::map<std::string, DeviceSeries> watched;
  if (stores.watched != nullptr) {
    std::set<std::string> keys;
    for (const auto& [host, spellings] : hosts.read) keys.insert(spellings.begin(), spellings.end());
    TRY_ASSIGN(watched, stores.watched->Read(keys, window));
  }
  StorageLatency latency(window);
  for (const auto& [host, spellings] : hosts.read) {
    DeviceSeries all;
    for (const std::string& key : spellings) {
      TRY_ASSIGN(DeviceSeries stored, stores.ReadSamples(key, window));
      all.merge(stored);
      all.merge(watched[key]);
    }
    latency.Add(host, all, config->aliases);
  }
  std::map<StorageLatency::Key, Latency> jobs = latency.jobs();
  if (run) std::erase_if(jobs, [&](const auto& row) { return row.first.name != "job/" + run->id; });
  std::vector<Time> times;
  for (std::size_t slice = 0; slice < StorageLatency::kSlices; ++slice) times.push_back(latency.EndOf(slice));
  return CompactJson(call, {{"schema", "walkdown.storage/1"},
                            {"window", WindowJson(window)},
                            {"hosts", hosts.asked},
                            {"hosts_read", hosts.read.size()},
                            {"times", TimesValue(times)},
                            {"devices", RowsJson(latency.devices())},
                            {"jobs", RowsJson(jobs)}});
}

}  // namespace walkdown::inline server
