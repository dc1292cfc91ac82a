#include "history/summary.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/catalogue.h"
#include "history/signatures.h"

namespace walkdown::inline history {
namespace {

std::string_view CauseKey(const AttemptRow& row) {
  if (!row.result->cause.empty()) return row.result->cause.name();
  return row.EndedEarly() || row.result->troubled ? kNoCauseFound : kNoTrouble;
}

std::string_view OwnerKey(const AttemptRow& row) {
  return CauseKey(row) == kNoTrouble ? kNoTrouble : ToString(row.result->owner);
}

std::vector<const AttemptRow*> Filtered(const JobHistory& history, const HistoryQuestion& question) {
  const std::vector<std::string> names =
      ExpandHostList(WithoutPrefix(question.host, "host/")).value_or(std::vector<std::string>());
  std::set<HostNumber> hosts;
  for (const std::string& name : names) {
    if (const std::optional<HostNumber> host = history.FindHost(name)) hosts.insert(*host);
  }
  const auto fits = [](std::string_view wanted, std::string_view own) {
    return wanted.empty() || wanted == own;
  };
  std::vector<const AttemptRow*> rows;
  for (const AttemptRow& row : history.rows) {
    if (fits(question.user, row.user) && fits(question.account, row.account) &&
        fits(question.partition, row.partition) && fits(question.cause, CauseKey(row)) &&
        (names.empty() ||
         std::ranges::any_of(row.hosts, [&](HostNumber host) { return hosts.contains(host); })))
      rows.push_back(&row);
  }
  return rows;
}

void CountIn(AttemptGroup& group, bool failed, const GpuHours& hours, double share = 1) {
  ++group.attempts;
  group.failed += failed ? 1 : 0;
  group.hours.Add(hours, share);
}

void AddGroups(HistorySummary& summary) {
  const JobHistory& history = summary.history;
  std::array<absl::flat_hash_map<std::string_view, AttemptGroup>, kGroupings.size() - 1> named;
  std::vector<AttemptGroup> of_hosts(history.hosts().size());
  for (const AttemptRow* const row : summary.rows) {
    const GpuHours hours = summary.HoursOf(*row);
    const bool failed = row->Failed();
    CountIn(summary.total, failed, hours);
    summary.without_gpu_count += row->gpus ? 0U : 1U;
    const std::array keys{CauseKey(*row), OwnerKey(*row), row->user, row->account, row->partition};
    for (std::size_t i = 0; i < keys.size(); ++i) CountIn(named.at(i)[keys.at(i)], failed, hours);
    named.front()[keys[0]].owner = keys[1];
    for (const HostNumber host : row->hosts)
      CountIn(of_hosts[host], failed, hours, 1 / static_cast<double>(row->hosts.size()));
    if (row->start)
      summary.period = Including(Including(summary.period, *row->start), *row->start + row->elapsed);
  }
  if (summary.period) summary.period->from = std::max(summary.period->from, summary.question.window.from);
  for (std::size_t i = 0; i < named.size(); ++i) {
    for (const auto& [key, group] : named.at(i)) summary.groups.at(i).emplace_back(group).key = key;
  }
  for (HostNumber host = 0; host < of_hosts.size(); ++host) {
    if (of_hosts[host].attempts > 0)
      summary.groups.back().emplace_back(of_hosts[host]).key = history.hosts()[host];
  }
  for (std::vector<AttemptGroup>& groups : summary.groups)
    std::ranges::sort(groups, [](const AttemptGroup& one, const AttemptGroup& other) {
      return std::forward_as_tuple(other.hours.Lost(), other.failed, other.attempts, one.key) <
             std::forward_as_tuple(one.hours.Lost(), one.failed, one.attempts, other.key);
    });
}

void AddErrors(HistorySummary& summary) {
  std::map<std::pair<CauseId, std::string>, ErrorGroup> groups;
  for (const AttemptRow* const row : summary.rows) {
    if (row->Failed() && !row->result->quote.empty())
      groups[{row->result->cause, ErrorSignature(row->result->quote)}].rows.push_back(row);
  }
  for (auto& [signature, group] : groups) {
    std::set<std::string_view> jobs;
    std::set<std::string_view> users;
    for (const AttemptRow* const row : group.rows) {
      jobs.insert(row->job);
      if (!row->user.empty()) users.insert(row->user);
      group.same_on_retry += summary.same_on_retry.count(row);
      group.lost_gpu_hours += summary.HoursOf(*row).Lost();
    }
    std::tie(group.jobs, group.users) = std::pair(jobs.size(), users.size());
    summary.errors.push_back(std::move(group));
  }
  std::ranges::stable_sort(summary.errors, std::greater(), [](const ErrorGroup& group) {
    return std::pair(group.rows.size(), group.lost_gpu_hours);
  });
}

// The formulas are Young's, as Meta uses them (arXiv 2410.21680).
void AddSizes(HistorySummary& summary) {
  const auto interrupted = [](const AttemptRow& row) { return row.Failed() && IsOfCluster(*row.result); };
  const auto hours_of = [](const AttemptRow& row) {
    return row.within_next ? 0 : Seconds(row.elapsed) / 3600;
  };
  double faults = 0;
  double host_hours = 0;
  for (const AttemptRow& row : summary.history.rows) {
    faults += interrupted(row) && !row.hosts.empty() ? 1 : 0;
    host_hours += hours_of(row) * static_cast<double>(row.hosts.size());
  }
  std::map<std::size_t, SizeClass> classes;
  for (const AttemptRow* const row : summary.rows) {
    if (row->hosts.empty()) continue;
    const std::size_t most = std::bit_ceil(row->hosts.size());
    SizeClass& size = classes.try_emplace(most, SizeClass{most / 2 + 1, most}).first->second;
    ++size.attempts;
    size.hours += hours_of(*row);
    size.host_hours += hours_of(*row) * static_cast<double>(row->hosts.size());
    size.interruptions += interrupted(*row) ? 1U : 0U;
  }
  for (auto& [most, size] : classes) {
    if (faults > 0 && size.hours > 0) {
      const double seconds = 3600 * host_hours / faults / (size.host_hours / size.hours);
      size.expected_time_to_failure = FromSeconds(seconds);
      size.checkpoint_interval =
          FromSeconds(std::sqrt(2 * Seconds(summary.question.habit.write_time) * seconds));
    }
    summary.sizes.push_back(size);
  }
}

std::vector<HostNumber> HostsToMap(const HistorySummary& summary) {
  constexpr std::size_t kMostHostsMapped = 128;
  std::set<std::string_view> lemons;
  for (const Offender& offender : summary.suspicions.offenders)
    lemons.insert(offender.hosts.begin(), offender.hosts.end());
  std::vector<AttemptGroup> groups = summary.By(GroupBy::kHost);
  std::ranges::stable_sort(groups, std::greater(), [&](const AttemptGroup& group) {
    return std::pair(lemons.contains(group.key), group.failed);
  });
  groups.resize(std::min(groups.size(), kMostHostsMapped));
  std::ranges::sort(groups, {}, [](const AttemptGroup& group) {
    return std::pair(group.key.size(), std::string_view(group.key));
  });
  std::vector<HostNumber> hosts;
  for (const AttemptGroup& group : groups) hosts.push_back(summary.history.FindHost(group.key).value_or(0));
  return hosts;
}

void AddTimeline(HistorySummary& summary) {
  constexpr std::int64_t kMostSteps = 92;
  if (!summary.period) return;
  HistoryTimeline& timeline = summary.timeline;
  const Duration unit = summary.period->Length() < kMostSteps * 1h ? 1h : 24h;
  timeline.step = unit * (summary.period->Length() / unit / kMostSteps + 1);
  timeline.from = Time(summary.period->from.time_since_epoch() / unit * unit);
  const auto step_of = [&](Time time) {
    return static_cast<std::size_t>(std::max<Duration>(time - timeline.from, 0s) / timeline.step);
  };
  timeline.steps = step_of(summary.period->to) + 1;
  absl::flat_hash_map<HostNumber, std::size_t> places;
  for (const HostNumber host : HostsToMap(summary)) {
    places[host] = timeline.hosts.size();
    timeline.hosts.emplace_back(host, timeline.steps);
  }
  for (const AttemptRow* const row : summary.rows) {
    if (!row->start) continue;
    const std::size_t last = step_of(*row->start + row->elapsed);
    if (const double lost = summary.HoursOf(*row).Lost(); lost > 0)
      timeline.lost_by_cause.try_emplace(std::string(CauseKey(*row)), timeline.steps).first->second[last] +=
          lost;
    const std::optional<HostNumber> blamed = summary.history.BlamedHost(*row);
    for (const HostNumber host : row->hosts) {
      const auto place = places.find(host);
      if (place == places.end()) continue;
      std::vector<HistoryTimeline::Cell>& cells = timeline.hosts[place->second].second;
      for (std::size_t step = step_of(*row->start); step <= last; ++step) ++cells[step].attempts;
      cells[last].failed += row->Failed() && blamed.value_or(host) == host ? 1U : 0U;
    }
  }
}

}  // namespace

void HistorySummary::ForEachJob(const std::function<void(std::span<const AttemptRow* const>)>& visit) const {
  for (std::size_t first = 0, next = 1; first < rows.size(); first = next++) {
    while (next < rows.size() && rows[next]->job == rows[first]->job &&
           rows[next]->number > rows[next - 1]->number)
      ++next;
    visit(std::span(rows).subspan(first, next - first));
  }
}

Result<void> CheckFilters(const HistoryQuestion& question) {
  TRY(ExpandHostList(WithoutPrefix(question.host, "host/")));
  return question.cause.empty() ? Result<void>()
                                : CheckCauseName(question.cause, {kNoCauseFound, kNoTrouble});
}

HistorySummary SummariseHistory(const JobHistory& history, HistoryQuestion question) {
  std::vector<const AttemptRow*> rows = Filtered(history, question);
  HistorySummary summary{.history = history, .question = std::move(question), .rows = std::move(rows)};
  summary.same_on_retry = FindSameFailures(history);
  summary.suspicions = FindOffenders(history, summary.question.habit);
  summary.ForEachJob([&](std::span<const AttemptRow* const> attempts) {
    ++summary.jobs;
    summary.failed_jobs += attempts.back()->Failed() ? 1U : 0U;
  });
  AddGroups(summary);
  AddErrors(summary);
  AddSizes(summary);
  AddTimeline(summary);
  return summary;
}

}  // namespace walkdown::inline history
