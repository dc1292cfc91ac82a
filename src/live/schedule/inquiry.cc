#include "live/schedule/inquiry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

/// @limits The server's requests
/// - A question covers at most {kLongestWindow}. A longer one gets 400.

namespace walkdown::inline live {
namespace {

constexpr Duration kLongestWindow = std::chrono::days(30);

Interval LifetimeOf(const JobRun& run, Time now) {
  return {run.start, run.end.value_or(run.RunsAt(now) ? std::max(now, run.last_seen) : run.last_seen)};
}

// Closes the open ends of what was asked.
Result<Interval> Closed(const Interval& asked, const Interval& usual, Question& question) {
  Interval window{asked.from == Interval{}.from ? usual.from : asked.from,
                  asked.to == Interval{}.to ? usual.to : asked.to};
  if (asked.from == Interval{}.from && window.from >= window.to) window.from = window.to - kUsualWindow;
  if (asked.from == Interval{}.from && window.Length() > kLongestUnaskedWindow) {
    window.from = window.to - kLongestUnaskedWindow;
    question.notes.push_back(fmt::format(
        "Only the last six hours were read, from {}. Give from for an earlier start.", Rfc3339(window.from)));
  }
  if (window.Length() > kLongestWindow)
    return Failure(ErrorKind::kUsage, "the range is longer than 30 days", "from");
  return window;
}

// Its key. Empty when the inquiry names no device.
Result<std::string> DeviceAsked(const FleetIndex& fleet, const Inquiry& inquiry, Question& question) {
  const Device* device = nullptr;
  if (const std::string& gpu = inquiry.gpu; !gpu.empty()) {
    question.focus = "gpu/" + gpu;
    device = gpu.contains('/') ? fleet.devices.Find(Before(gpu, "/")) : nullptr;
    for (const Device* const host : fleet.devices.Roots()) {
      if (host->gpus.contains(Lower(gpu)) && (device == nullptr || host->newest > device->newest))
        device = host;
    }
  } else if (!inquiry.port.empty()) {
    question.focus = inquiry.port;
    const std::string name = WithoutPrefix(inquiry.port, "port/");
    device = fleet.devices.Find(name.substr(0, name.find_first_of(":/")));
  } else if (!inquiry.host.empty()) {
    question.focus = "host/" + inquiry.host;
    device = fleet.devices.Find(inquiry.host);
  } else {
    return "";
  }
  if (device == nullptr)
    return Failure(ErrorKind::kNotFound, "the server has no data on " + Excerpt(question.focus));
  return device->key;
}

// On the host, or under the switch.
bool RunsAtDevice(const FleetIndex& fleet, const JobRun& run, const std::string& key) {
  const Device* const device = fleet.devices.Find(key);
  if (device == nullptr) return false;
  const bool is_switch = fleet.IsSwitch(*device);
  return std::ranges::any_of(run.hosts, [&](const std::string& host) {
    return fleet.devices.Find(host) == device || (is_switch && device->neighbours.contains(host));
  });
}

}  // namespace

Result<std::vector<JobRun>> ScopeChooser::RunsOf(const std::string& job, Time since) const {
  TRY_ASSIGN(std::vector<JobRun> runs, StoredRuns(state_, job, since));
  const auto fleet = fleet_.Read();
  std::erase_if(runs, [&](const JobRun& stored) {
    const std::shared_ptr<JobRun> current = fleet->attempts.Find(stored.id);
    return current && current->first_seen == stored.first_seen;
  });
  for (const auto& [id, run] : fleet->attempts.all()) {
    if (job.empty() || id == job) runs.push_back(*run);
  }
  std::ranges::stable_sort(runs, std::greater(), &JobRun::first_seen);
  return runs;
}

Result<std::optional<Scope>> ScopeChooser::OfInquiry(const Inquiry& inquiry, Question& question) const {
  const Time now = question.today;
  const bool of_job = !inquiry.job.empty();
  TRY_ASSIGN(const std::string device, DeviceAsked(*fleet_.Read(), inquiry, question));
  const Result<Interval> recent = Closed(inquiry.window, {now - kUsualWindow, now + 1min}, question);
  if (!of_job) TRY(recent);
  if (!of_job && device.empty()) return ScopeOfFleet(*fleet_.Read(), *settings_.Get(), *recent, now);

  TRY_ASSIGN(const std::vector<JobRun> runs, RunsOf(inquiry.job, of_job ? Time() : recent->from - 24h));
  const auto run = std::ranges::find_if(runs, [&](const JobRun& one) {
    const Interval lifetime = LifetimeOf(one, now);
    return lifetime.Length() >= 0s && lifetime.Overlaps(of_job ? inquiry.window : *recent) &&
           (of_job || RunsAtDevice(*fleet_.Read(), one, device));
  });
  std::vector<std::string> suspects{device};
  if (run == runs.end())
    return of_job ? std::nullopt : std::optional(ScopeOfDevices(*fleet_.Read(), suspects, *recent, now));

  // Of a large job, the hosts that matter must be among those that are read.
  const Result<std::vector<Incident>> incidents = incidents_.List({.job = run->id, .limit = 32});
  for (const Incident& incident : incidents.value_or(std::vector<Incident>()))
    suspects.insert(suspects.end(), incident.devices.begin(), incident.devices.end());
  std::ranges::move(fleet_.flags().Flagged(now, Alarm::kTrend), std::back_inserter(suspects));
  TRY_ASSIGN(const Interval window,
             of_job ? Closed(inquiry.window, LifetimeOf(*run, now).Widened(kJobMargin), question) : recent);
  const bool quiet = device.empty() && incidents && incidents->empty() && inquiry.window == Interval{} &&
                     !run->end && run->steps.KeepsPace(now);
  const auto fleet = fleet_.Read();
  Scope scope =
      ScopeOfJob(*fleet, *run, suspects, window, now,
                 quiet || inquiry.shows == Inquiry::Shows::kJobCharts ? Look::kRoutine : Look::kThorough);
  if (inquiry.shows == Inquiry::Shows::kJobCharts) NarrowToCharts(*fleet, scope);
  if (inquiry.shows == Inquiry::Shows::kPart) NarrowToDevice(*fleet, device, scope);
  return scope;
}

Result<Scope> ScopeChooser::OfIncident(const PastIncident& past, const Inquiry& inquiry,
                                       Question& question) const {
  if (question.asked.Length() <= 0s || question.asked.Length() > kLongestWindow)
    return Failure(ErrorKind::kUsage, "expected a range of at most 30 days around the incident", "from");
  question.job = WithoutPrefix(past.verdict.job.value_or(""), "job/");
  TRY_ASSIGN(const std::vector<JobRun> runs,
             question.job.empty() ? std::vector<JobRun>() : StoredRuns(state_, question.job));
  const auto run =
      std::ranges::find_if(runs, [&](const JobRun& one) { return one.first_seen <= past.incident.updated; });
  const auto fleet = fleet_.Read();
  TRY_ASSIGN(const std::string device, DeviceAsked(*fleet, inquiry, question));
  std::vector<std::string> suspects{device};
  suspects.insert(suspects.end(), past.incident.devices.begin(), past.incident.devices.end());
  Scope scope = run == runs.end() ? ScopeOfDevices(*fleet, suspects, question.asked, question.today)
                                  : ScopeOfJob(*fleet, *run, suspects, question.asked, question.today);
  // As fine as a chart, so that it shows which layer changed first.
  if (scope.glanced.empty()) scope.thinning.spacing = std::max<Duration>(5s, question.asked.Length() / 240);
  return scope;
}

Result<Scope> ScopeChooser::OfFabric(const std::string& job, const std::string& host,
                                     const Interval& window) const {
  const Time at = window.to;
  TRY_ASSIGN(const std::vector<JobRun> runs, job.empty() ? std::vector<JobRun>() : RunsOf(job, Time()));
  if (!job.empty() && runs.empty())
    return Failure(ErrorKind::kNotFound, "the server has no data on job " + Excerpt(job));
  const auto fleet = fleet_.Read();
  Scope scope = ScopeOfFleet(*fleet, *settings_.Get(), window, at);
  scope.other_jobs.clear();
  const auto run =
      std::ranges::find_if(runs, [&](const JobRun& one) { return one.start <= at && one.RunsAt(at); });
  if (run != runs.end()) scope.other_jobs.push_back(*run);
  if (!scope.survey) return scope;

  std::set<std::string>& sampled = scope.sampled.emplace();
  const auto add = [&](const Device* device) {
    if (device == nullptr) return;
    sampled.insert(device->key);
    sampled.insert(device->spellings.begin(), device->spellings.end());
  };
  // Only their GPUs' labels may name the job.
  if (run != runs.end() && !IsLarge(*run)) {
    for (const std::string& key : run->hosts) add(fleet->devices.Find(key));
  }
  add(fleet->devices.Find(host));
  for (const Device* const device : fleet->devices.Roots()) {
    if (fleet->IsSwitch(*device)) add(device);
  }
  return scope;
}

std::vector<Scope> ScopesOfAddresses(const Fleet& fleet, const std::set<std::string>& addresses, Time now) {
  const auto index = fleet.Read();
  std::map<std::string, Scope> by_job;
  const auto add = [&](const Device& host, const JobRun* run) {
    // An empty stretch of time reads the inventory and the job's start, and no samples.
    Scope& scope = by_job
                       .try_emplace(run == nullptr ? "" : run->id,
                                    Scope{.window = {now, now}, .thinning = {1}, .newest = now})
                       .first->second;
    if (run != nullptr && !scope.job) scope.job = *run;
    AddSpellings(host, scope.devices);
  };
  for (const std::string& address : addresses) {
    const Device* const host = index->devices.HolderOf(address);
    if (host == nullptr) continue;
    std::vector<std::shared_ptr<JobRun>> runs = index->attempts.JobsOn(*host, now);
    std::erase_if(runs, [&](const auto& run) { return !run->RunsAt(now); });
    for (const std::shared_ptr<JobRun>& run : runs) add(*host, run.get());
    if (runs.empty()) add(*host, nullptr);
  }
  std::vector<Scope> scopes;
  for (auto& [job, scope] : by_job) {
    scope.sampled.emplace();
    if (scope.job && IsLarge(*scope.job)) scope.placed = scope.devices;
    scopes.push_back(std::move(scope));
  }
  return scopes;
}

}  // namespace walkdown::inline live
