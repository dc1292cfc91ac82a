#include "sources/prometheus_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/metrics/labels.h"
#include "sources/prometheus_scope.h"

namespace walkdown::inline sources {
namespace {

// The GPUs that a job held on each host, in each step in which it was seen.
using StepsOfJob = std::map<Time, std::map<std::string, int>>;
using LabelledJobs = std::map<std::pair<std::string, std::string>, StepsOfJob>;  // By namespace and name.

std::string QueryOfHolders(const std::string& metric) {
  // What tells one GPU of a host from another.
  constexpr std::string_view kOfOneGpu =
      "gpu, UUID, uuid, gpu_uuid, GPU_UUID, device, pci_bus_id, pci, gpu_id, gpu_index, index, minor_number, "
      "serial_number, serial, GPU_I_ID, GPU_I_PROFILE";
  return fmt::format("count without ({}) (count_over_time({}[{}s]))", kOfOneGpu, metric, kJobSearchStep / 1s);
}

// A job's pods, and the label sets of a host, add up. Two metrics of one GPU do not.
void AddHolders(Value result, LabelledJobs& jobs) {
  LabelledJobs own;
  for (const Value series : result.Items()) {
    const auto members = series["metric"].Members();
    Labels labels;
    for (const auto& [key, value] : members) labels.pairs.emplace_back(key, value.Text());
    const Workload workload = WorkloadOf(labels);
    if (workload.JobName().empty()) continue;
    const std::string host(GpuHost(labels).empty() ? Address(labels) : GpuHost(labels));
    StepsOfJob& steps = own[{workload.space, workload.JobName()}];
    for (const Value point : series["values"].Items()) {
      const std::vector<Value> pair = point.Items();
      if (pair.size() != 2) continue;
      int& gpus = steps[FromUnixSeconds(pair[0].Number().value_or(0))][host];
      gpus = AddGpus(gpus, ParseInt(pair[1].Text())).value_or(0);
    }
  }
  for (const auto& [name, steps] : own) {
    for (const auto& [time, hosts] : steps) {
      for (const auto& [host, gpus] : hosts) jobs[name][time][host] = std::max(jobs[name][time][host], gpus);
    }
  }
}

void AddRuns(const LabelledJobs::value_type& job, Time last, Observations& listing) {
  const auto& [name, steps] = job;
  const auto ref = [&](PartRef part) {
    listing.refs.push_back(std::move(part));
    listing.ref_lines.push_back(0);
    return static_cast<RefIndex>(listing.refs.size() - 1);
  };
  for (auto step = steps.begin(); step != steps.end();) {
    // It began and ended at some time within a step.
    Interval seen{step->first - kJobSearchStep / 2, step->first};
    std::map<std::string, int> most;
    for (; step != steps.end() && step->first - seen.to <= kLongestGapInJob; ++step) {
      seen.to = step->first;
      for (const auto& [host, gpus] : step->second) most[host] = std::max(most[host], gpus);
    }
    const bool running = seen.to + kJobSearchStep > last;
    const Time end = running ? last : std::max(seen.to - kJobSearchStep / 2, seen.from + kJobSearchStep / 2);
    JobDetail run{.id = name.second,
                  .state = running ? "RUNNING" : "",
                  .end = {ClockBase::kCollector, end},
                  .space = name.first,
                  .accounting = {.account = name.first, .elapsed = std::max<Duration>(end - seen.from, 0s)}};
    for (const auto& [host, gpus] : most) {
      run.allocations.push_back({ref({.device = host})});
      run.accounting.gpus = AddGpus(run.accounting.gpus, gpus);
    }
    const auto line = static_cast<std::uint32_t>(listing.jobs.size() + 1);
    listing.jobs.push_back({std::move(run),
                            ref({.kind = RefKind::kJob, .name = name.second}),
                            {ClockBase::kCollector, seen.from},
                            line});
  }
}

}  // namespace

Result<Observations> ListJobsInLabels(const PrometheusApi& api, const Interval& window,
                                      const std::function<void(double done)>& progress) {
  TRY_ASSIGN(const std::vector<std::string> metrics, KnownMetrics(api, window));
  LabelledJobs jobs;
  Duration stretch = 24h;
  const Time first(window.from.time_since_epoch() / kJobSearchStep * kJobSearchStep + kJobSearchStep);
  for (Time from = first; from < window.to + kJobSearchStep;) {
    progress(Seconds(from - first) / Seconds(window.Length()));
    const Interval asked{from, std::min(from + stretch - kJobSearchStep, window.to + kJobSearchStep)};
    Result<void> read;
    for (const std::string& metric : VitalMetrics(metrics)) {
      const Result<Tree> answer = IfOk(read, [&] {
        return AskJson(api,
                       {"/api/v1/query_range",
                        {{"query", QueryOfHolders(metric)}, {"step", std::to_string(kJobSearchStep / 1s)}},
                        true},
                       asked);
      });
      read = StatusOf(answer);
      if (answer) AddHolders(answer->Root()["data"]["result"], jobs);
    }
    if (read) from += stretch;
    if (!read && (read.error().kind != ErrorKind::kTruncated || stretch <= 1h))
      return std::unexpected(read.error());
    if (!read) stretch = std::chrono::floor<std::chrono::hours>(stretch / 2);
  }
  if (jobs.empty())
    return Failure(
        ErrorKind::kUsage,
        "no GPU series has a job in its hpc_job or pod label in that time; add --slurm, --kubeconfig "
        "or the output of sacct",
        api.name);
  Observations listing{
      .report = {.path = "job labels", .formats = {"prometheus"}, .status = SourceStatus::kRead}};
  for (const auto& job : jobs) AddRuns(job, window.to, listing);
  return listing;
}

}  // namespace walkdown::inline sources
