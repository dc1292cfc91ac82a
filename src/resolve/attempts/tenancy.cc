#include "resolve/attempts/tenancy.h"

#include <algorithm>

namespace walkdown::inline resolve {
namespace {

// A label comes and goes within a few scrapes of the job itself.
constexpr Duration kLabelDelay = 3min;

void PlaceRecord(const Source& source, const Reported<JobDetail>& record, const PartTable& parts,
                 const Clocks& clocks, Evidence& evidence) {
  Interval held;
  held.from = clocks.Correct(record.stamp, {}).value_or(held.from);
  if (record.detail.state != "RUNNING") held.to = clocks.Correct(record.detail.end, {}).value_or(held.to);
  for (const Allocation& allocation : record.detail.allocations) {
    const std::optional<PartIndex> host = parts.Get(source, allocation.host);
    if (!host) continue;
    std::vector<PartIndex> taken = evidence.graph.Children(*host, PartKind::kGpu);
    std::erase_if(taken, [&](PartIndex gpu) {
      return std::ranges::count(allocation.gpus, evidence.graph[gpu].number) == 0;
    });
    if (taken.empty()) taken.push_back(*host);
    for (const PartIndex part : taken)
      evidence.tenancies.push_back(
          {.job = record.detail.id, .part = part, .held = held, .origin = source.At(record.line)});
  }
}

Interval Scraped(std::span<const Source> sources) {
  Interval scraped{.from = Interval{}.to, .to = Interval{}.from};
  for (const Source& source : sources) {
    for (const RawSeries& series : source.said.series) {
      if (series.base == ClockBase::kCollector)
        scraped = {std::min(scraped.from, series.times.front()), std::max(scraped.to, series.times.back())};
    }
  }
  return scraped;
}

}  // namespace

void PlaceTenancies(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                    Evidence& evidence) {
  std::map<std::tuple<PartIndex, std::string, std::string>, Tenancy> labelled;
  for (const Source& source : sources) {
    for (const Reported<JobDetail>& record : source.said.jobs)
      PlaceRecord(source, record, parts, clocks, evidence);
    for (const auto& [workload, subject, stamp, line] : source.said.workloads) {
      const Interval seen = workload.seen.value_or(Interval{});
      const std::optional<PartIndex> gpu = parts.Get(source, subject, seen.to);
      if (!gpu) continue;
      const Tenancy found{workload.JobName(), workload.pod, *gpu, seen, source.At(line)};
      Interval& held = labelled.try_emplace({*gpu, found.job, found.pod}, found).first->second.held;
      if (workload.seen)
        held =
            held == Interval{} ? seen : Interval{std::min(held.from, seen.from), std::max(held.to, seen.to)};
    }
  }
  for (auto& [key, tenancy] : labelled) evidence.tenancies.push_back(std::move(tenancy));
}

bool IsOfJob(const Tenancy& tenancy, const std::string& id) {
  return !id.empty() && (tenancy.job == id || OwnerOfPod(tenancy.pod) == id);
}

std::map<PartIndex, std::vector<int>> ApplyLabels(std::span<const Source> sources, const std::string& id,
                                                  Evidence& evidence) {
  std::map<PartIndex, std::vector<int>> allocated;
  std::optional<Interval> lifetime;
  Job& job = evidence.job.value();
  for (const Tenancy& tenancy : evidence.tenancies) {
    const std::optional<PartIndex> host = evidence.graph.HostOf(tenancy.part);
    if (!host || !IsOfJob(tenancy, id)) continue;
    if (job.hosts.empty() && job.state.empty()) job.origin = tenancy.origin;
    job.hosts.insert(*host);
    if (const std::optional<int> index = evidence.graph[tenancy.part].number)
      allocated[*host].push_back(*index);
    const Interval known = lifetime.value_or(tenancy.held);
    lifetime = Interval{std::min(known.from, tenancy.held.from), std::max(known.to, tenancy.held.to)};
  }
  if (!lifetime) return allocated;
  const Interval scraped = Scraped(sources);
  if (lifetime->from > scraped.from + kLabelDelay)
    job.start = std::max(job.start, std::optional(lifetime->from));
  if (!job.end && lifetime->to < scraped.to - kLabelDelay) job.end = lifetime->to;
  evidence.notes.emplace_back(
      "The job's hosts come from the labels of its GPU metrics, so a host that exports none is not seen. Add "
      "the scheduler's record to count them all.");
  return allocated;
}

}  // namespace walkdown::inline resolve
