#include "sources/prometheus_scope.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/job/slurm_job_id.h"
#include "formats/metrics/labels.h"
#include "formats/tree.h"

namespace walkdown::inline sources {
namespace {

// Enough for a median of healthy hosts beside a job of one.
constexpr std::size_t kPeerHosts = 8;
constexpr std::string_view kHostNames = "node_uname_info";

std::string Between(const Interval& window) {
  return fmt::format("between {} and {}", Rfc3339(window.from), Rfc3339(window.to));
}

std::vector<std::string> SelectorsOfJob(const std::vector<std::string>& metrics, const std::string& job) {
  std::vector<std::string> selectors;
  for (const std::string& metric : VitalMetrics(metrics)) {
    for (const std::string_view label : {"hpc_job", "job_id", "slurm_job_id", "ci_job_id"})
      selectors.push_back(fmt::format("{}{{{}={}}}", metric, label, PromqlQuoted(job)));
    for (const std::string_view label : {"exported_pod", "pod", "pod_name", "k8s_pod_name"})
      selectors.push_back(
          fmt::format("{}{{{}=~{}}}", metric, label, PromqlQuoted(RegexQuoted(job) + "(-.*)?")));
  }
  return selectors;
}

// With the hosts' names.
Result<Tree> ListSeries(const PrometheusApi& api, const std::vector<std::string>& selectors,
                        const Interval& window) {
  HttpRequest request{"/api/v1/series", {{"match[]", std::string(kHostNames)}}, true};
  for (const std::string& selector : selectors) request.form.emplace_back("match[]", selector);
  return AskJson(api, request, window);
}

struct Listing {
  struct Gpu {
    std::string host;
    std::string uuid;
    std::set<std::string> jobs;
  };

  std::vector<Gpu> gpus;
  std::map<std::string, std::set<std::string>> addresses;  // By host.
};

Listing ReadListing(Value data) {
  Listing listing;
  std::map<std::string, std::string> names;  // By address.
  std::vector<std::pair<Listing::Gpu, std::string>> found;
  for (const Value series : data.Items()) {
    const auto members = series.Members();
    Labels labels;
    for (const auto& [key, value] : members) labels.pairs.emplace_back(key, value.Text());
    const std::string address(Address(labels));
    if (labels.Get({"__name__"}) == kHostNames) {
      names[address] = ShortHostName(labels.Get({"nodename"}));
      listing.addresses[names[address]].insert(address);
    } else if (const std::optional<PartRef> gpu = GpuRef(labels, {})) {
      const Workload workload = WorkloadOf(labels);
      found.emplace_back(
          Listing::Gpu{
              ShortHostName(gpu->device), Lower(gpu->name), {workload.job, OwnerOfPod(workload.pod)}},
          address);
      found.back().first.jobs.erase("");
    }
  }
  for (auto& [gpu, address] : found) {
    // An exporter in a container may call the host by the container's name.
    if (!address.empty() && names.contains(address) && !listing.addresses.contains(gpu.host))
      gpu.host = names[address];
    listing.addresses[gpu.host].insert(address);
    listing.gpus.push_back(std::move(gpu));
  }
  return listing;
}

std::set<std::string> HostsOf(const Subject& subject, const Listing& listing) {
  std::set<std::string> hosts;
  for (const std::string& name : subject.hosts) hosts.insert(ShortHostName(name));
  std::set<std::string> jobs{subject.job};
  for (const Listing::Gpu& gpu : listing.gpus) {
    const bool asked =
        subject.gpu_uuid.empty() ? hosts.contains(gpu.host) : gpu.uuid == Lower(subject.gpu_uuid);
    if (asked) hosts.insert(gpu.host);
    if (asked && subject.job.empty()) jobs.insert(gpu.jobs.begin(), gpu.jobs.end());
  }
  for (const Listing::Gpu& gpu : listing.gpus) {
    if (std::ranges::any_of(gpu.jobs, [&](const std::string& job) { return jobs.contains(job); }))
      hosts.insert(gpu.host);
  }
  return hosts;
}

std::unexpected<Error> NoSuchJob(const PrometheusApi& api, const std::string& job, const Interval& window) {
  return Failure(
      ErrorKind::kUsage,
      fmt::format("no GPU series has job {0} in its hpc_job or pod label {1}. Give --from and --to, or add "
                  "the output of `scontrol -d show job {0}` or `{2} {0}`",
                  Excerpt(job), Between(window), kSacctOfJob),
      api.name);
}

}  // namespace

Result<Tree> AskJson(const PrometheusApi& api, HttpRequest request, const Interval& window) {
  request.form.emplace_back("start", ApiTime(window.from));
  request.form.emplace_back("end", ApiTime(window.to));
  const Result<std::string> body = api.Ask(request);
  Result<Tree> tree = IfOk(body, [&] { return ParseJson(*body); });
  if (tree && tree->Root()["status"].Text() != "success")
    tree = Failure(ErrorKind::kUnreadable, "the answer is not that of a Prometheus API");
  if (!tree) tree.error().source = api.name;
  return tree;
}

std::vector<std::string> VitalMetrics(std::vector<std::string> metrics) {
  std::erase_if(metrics, [](const std::string& name) {
    const std::optional<MetricMatch> match = FindExportedMetric(name);
    return !match ||
           (match->metric->signal != Signal::kGpuPower && match->metric->signal != Signal::kGpuUtilisation);
  });
  return metrics;
}

Result<std::vector<std::string>> MetricNames(const PrometheusApi& api, const Interval& window) {
  TRY_ASSIGN(const Tree answer, AskJson(api, {.path = "/api/v1/label/__name__/values"}, window));
  std::vector<std::string> names;
  for (const Value entry : answer.Root()["data"].Items()) names.push_back(entry.Text());
  return names;
}

std::string MatcherOfCounted(const std::string& metric) {
  const std::optional<MetricMatch> match = FindExportedMetric(metric);
  if (!match || match->metric->only_label.empty()) return {};
  return fmt::format("{}=~{}", match->metric->only_label, PromqlQuoted(match->metric->only_values));
}

std::string MatcherOfTargets(std::span<const std::string> targets) {
  std::vector<std::string> names;
  for (const std::string& target : targets) names.push_back(RegexQuoted(target));
  return "instance=~" + PromqlQuoted(fmt::format(R"((?i)\[?({})([\].:].*)?)", Join(names, "|")));
}

bool IsKnownMetric(const std::string& name) {
  const bool plain =
      std::ranges::all_of(name, [](char c) { return IsAlphanumeric(c) || c == '_' || c == ':'; });
  return plain && (FindExportedMetric(name) || name == kHostNames);
}

Result<std::vector<std::string>> KnownMetrics(const PrometheusApi& api, const Interval& window) {
  TRY_ASSIGN(const std::vector<std::string> all, MetricNames(api, window));
  std::vector<std::string> known;
  std::ranges::copy_if(all, std::back_inserter(known), IsKnownMetric);
  if (!known.empty()) return known;
  if (all.empty()) return NoSamples(api, window);
  return Failure(ErrorKind::kUsage,
                 fmt::format("none of its {} {} is one that `walkdown reference` lists",
                             Count(all.size(), "metric"), Between(window)),
                 api.name);
}

Result<Interval> FindJobLifetime(const PrometheusApi& api, const std::string& job, const Interval& searched) {
  TRY_ASSIGN(const std::vector<std::string> metrics, KnownMetrics(api, searched));
  std::vector<std::string> terms;
  // A series is stale from the first scrape that lacks it, so a bare selector misses a job between two steps.
  for (const std::string& selector : SelectorsOfJob(metrics, job))
    terms.push_back(fmt::format("count(count_over_time({}[{}s]))", selector, kJobSearchStep / 1s));
  if (terms.empty()) return NoSuchJob(api, job, searched);
  TRY_ASSIGN(const Tree answer,
             AskJson(api,
                     {"/api/v1/query_range",
                      {{"query", Join(terms, " or ")}, {"step", std::to_string(kJobSearchStep / 1s)}},
                      true},
                     // A server may move the steps back to whole multiples of their length.
                     {searched.from, searched.to + kJobSearchStep}));
  std::optional<Interval> lifetime;
  for (const Value point : answer.Root()["data"]["result"].First()["values"].Items()) {
    const Time time = FromUnixSeconds(point.First().Number().value_or(0));
    lifetime = Interval{
        lifetime && time - lifetime->to <= kLongestGapInJob ? lifetime->from : time - kJobSearchStep, time};
  }
  if (!lifetime) return NoSuchJob(api, job, searched);
  return Interval{std::min(lifetime->from, searched.to), std::min(lifetime->to, searched.to)};
}

Result<std::vector<std::string>> FindTargets(const PrometheusApi& api,
                                             const std::vector<std::string>& metrics, const Subject& subject,
                                             const Interval& window) {
  if (subject.job.empty() && subject.hosts.empty() && subject.gpu_uuid.empty()) return {};
  Result<Tree> listed = ListSeries(api, VitalMetrics(metrics), window);
  const auto is_over_limit = [&] { return !listed && listed.error().kind == ErrorKind::kTruncated; };
  // VictoriaMetrics lists at most 30,000 series by default. The job's own are fewer, and show no peers.
  const bool narrowed = is_over_limit() && !subject.job.empty();
  if (narrowed) listed = ListSeries(api, SelectorsOfJob(metrics, subject.job), window);
  if (is_over_limit()) return {};
  if (!listed) return std::unexpected(listed.error());
  const Tree& answer = *listed;
  Listing listing = ReadListing(answer.Root()["data"]);
  std::set<std::string> hosts = HostsOf(subject, listing);
  // The address of a host's exporter is known only from its series.
  if (narrowed && hosts != HostsOf({.job = subject.job}, listing)) return {};
  if (hosts.empty() && !subject.job.empty()) return NoSuchJob(api, subject.job, window);
  if (hosts.empty())
    return Failure(ErrorKind::kUsage,
                   fmt::format("no series has the GPU {} {}", Excerpt(subject.gpu_uuid), Between(window)),
                   api.name);
  // A partial listing may have left out some of the job's hosts.
  if (answer.Root()["warnings"].First() || answer.Root()["isPartial"].Integer() == 1) return {};
  const std::size_t most = hosts.size() + kPeerHosts;
  for (const Listing::Gpu& gpu : listing.gpus) {
    if (hosts.size() < most) hosts.insert(gpu.host);
  }
  std::set<std::string> targets = hosts;
  for (const std::string& host : hosts) targets.merge(listing.addresses[host]);
  // Series that were pushed have no `instance` to select them by.
  if (targets.contains("")) return {};
  return std::vector(targets.begin(), targets.end());
}

std::string RegexQuoted(std::string_view text) {
  std::string quoted;
  for (const char c : text) {
    if (std::string_view(R"(\.+*?()|[]{}^$)").contains(c)) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

std::unexpected<Error> NoSamples(const PrometheusApi& api, const Interval& window) {
  return Failure(ErrorKind::kUsage,
                 fmt::format("the server holds no samples {}: check --from, --to, --tenant and its retention",
                             Between(window)),
                 api.name);
}

}  // namespace walkdown::inline sources
