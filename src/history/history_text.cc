#include "history/history_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "report/page.h"

namespace walkdown::inline history {
namespace {

constexpr std::size_t kMostGroupsShown = 15;
constexpr std::size_t kMostLinesShown = 8;

std::string Hours(double hours) { return fmt::format("{:.{}f}", hours, hours > 0 && hours < 10 ? 1 : 0); }

std::string Minute(Time time) { return FormatTime("%Y-%m-%d %H:%M", time); }

std::string LongLength(const std::optional<Duration>& length) {
  if (!length) return "-";
  const double hours = Seconds(*length) / 3600;
  if (hours < 2) return fmt::format("{:.0f} min", hours * 60);
  return hours < 72 ? Hours(hours) + " h" : Hours(hours / 24) + " days";
}

void WriteRest(Page& page, std::size_t all, std::size_t shown) {
  if (all > shown) page.Line(fmt::format("  and {} more, which --json lists", all - shown), Tone::kFaint);
}

template <typename T>
std::span<const T> FirstOf(const std::vector<T>& items, std::size_t most) {
  return std::span(items).first(std::min(items.size(), most));
}

std::string CauseInBrief(const AttemptGroup& group) {
  return group.key == kNoCauseFound ? "no cause found"
                                    : fmt::format("{} (owner: {})", group.key, group.owner);
}

std::string NoLemonInWords(const JobHistory& history) {
  // A host that kills every other job takes about so many to tell from a good one.
  constexpr std::size_t kFewAttemptsOnAHost = 30;
  std::size_t placed = 0;
  for (const AttemptRow& row : history.rows) placed += row.hosts.size();
  return fmt::format("No lemon shows in {} on {}.{}", Count(history.rows.size(), "attempt"),
                     Count(history.hosts().size(), "host"),
                     placed < kFewAttemptsOnAHost * history.hosts().size()
                         ? " That is too few to rule one out: give a longer time."
                         : "");
}

void WriteFirstLines(Page& page, const HistorySummary& summary) {
  page.Line(HistoryHeadline(summary), Tone::kStrong);
  std::vector<AttemptGroup> causes = summary.By(GroupBy::kCause);
  std::erase_if(causes, [](const AttemptGroup& group) { return group.key == kNoTrouble; });
  if (summary.total.failed > 0) {
    const AttemptGroup& most = *std::ranges::max_element(causes, {}, &AttemptGroup::failed);
    page.Line(fmt::format("Most failures: {}, {}.", CauseInBrief(most), Count(most.failed, "attempt")));
  }
  if (!causes.empty() && causes.front().hours.Lost() > 0)
    page.Line(fmt::format("Most lost: {}, {} GPU-hours.", CauseInBrief(causes.front()),
                          Hours(causes.front().hours.Lost())));
  const Suspicions& found = summary.suspicions;
  std::vector<std::string> parts;
  for (const Offender& offender : found.offenders)
    parts.push_back(offender.part + (offender.recovered ? " (recovered)" : ""));
  if (!parts.empty()) {
    page.Line(fmt::format("Lemons: {}.", Excerpt(Join(parts, ", "), 200)), Tone::kBad);
  } else if (!found.undecided.empty()) {
    page.Line("Some host is a lemon, and the jobs do not show which.", Tone::kDoubtful);
  } else if (summary.history.hosts().empty()) {
    page.Line("Lemons were not looked for: no source says where a job ran.", Tone::kDoubtful);
  } else if (!summary.history.rows.empty()) {
    page.Line(NoLemonInWords(summary.history));
  }
  if (const std::string hosts = found.HostList(); !hosts.empty())
    page.Line("Keep jobs off them with --exclude=" + ShellQuoted(hosts));
}

void WriteGroups(Page& page, const HistorySummary& summary, GroupBy by) {
  const std::vector<AttemptGroup>& groups = summary.By(by);
  if (groups.empty()) return;
  const std::string_view name = kGroupings.at(static_cast<std::size_t>(by));
  const auto line = [](std::string_view key, std::string_view owner, const auto&... figures) {
    return fmt::format("  {:<24} {:<9}{:>9}{:>8}{:>11}{:>9}", key, owner, figures...);
  };
  page.Heading(fmt::format("By {}", name));
  page.Line(line(name, by == GroupBy::kCause ? "owner" : "", "attempts", "failed", "GPU-hours", "lost"),
            Tone::kFaint);
  for (const AttemptGroup& group : FirstOf(groups, kMostGroupsShown))
    page.Line(line(group.key.empty() ? "(not given)" : Excerpt(group.key, 24),
                   group.owner == kNoTrouble ? "" : group.owner, group.attempts, group.failed,
                   Hours(group.hours.allocated), Hours(group.hours.Lost())));
  WriteRest(page, groups.size(), kMostGroupsShown);
}

std::string SomeJobs(const std::vector<const AttemptRow*>& rows) {
  constexpr std::size_t kFew = 3;
  std::vector<std::string> jobs;
  for (auto row = rows.rbegin(); row != rows.rend() && jobs.size() < kFew; ++row) {
    if (const std::string job = Excerpt((*row)->job); std::ranges::count(jobs, job) == 0) jobs.push_back(job);
  }
  return Join(jobs, ", ");
}

void WriteErrors(Page& page, const std::vector<ErrorGroup>& errors) {
  if (!errors.empty()) page.Heading("Errors");
  for (const ErrorGroup& group : FirstOf(errors, kMostLinesShown)) {
    const AttemptResult& example = *group.rows.back()->result;
    page.Write(fmt::format("  {:>4}  {}: ", group.rows.size(),
                           example.cause.empty() ? kNoCauseFound : example.cause.name()))
        .Line(Excerpt(example.quote, 110));
    page.Write(fmt::format("        {}{}, the last: {}.", Count(group.jobs, "job"),
                           group.users == 0 ? "" : " of " + Count(group.users, "user"), SomeJobs(group.rows)),
               Tone::kFaint)
        .Line(group.same_on_retry == 0
                  ? ""
                  : fmt::format(" Retried, and failed the same way: {}.", group.same_on_retry),
              Tone::kDoubtful);
  }
  WriteRest(page, errors.size(), kMostLinesShown);
}

void WriteSuspicions(Page& page, const Suspicions& found) {
  if (!found.offenders.empty() || !found.undecided.empty()) page.Heading("Lemons");
  const auto write = [&](const std::string& title, const Offender& offender) {
    page.Line("  " + title, Tone::kStrong);
    page.Paragraph(
        fmt::format("{} Its last failed jobs: {}.", OffenceInWords(offender), SomeJobs(offender.failures)),
        4);
  };
  for (const Offender& offender : found.offenders) write(offender.part, offender);
  for (const Offender& offender : found.undecided)
    write("One of " + CompressHostList(offender.hosts), offender);
  if (!found.repeats.empty()) page.Heading("Failed again after coming back");
  const std::vector<RepeatedFault> newest_first(found.repeats.rbegin(), found.repeats.rend());
  for (const auto& [part, first, returned, again] : FirstOf(newest_first, kMostLinesShown))
    page.Line(fmt::format("  {}: {} in job {}, back at {}, then {} in job {}", part,
                          first->result->cause.name(), Excerpt(first->job), Minute(returned),
                          again->result->cause.name(), Excerpt(again->job)));
  WriteRest(page, found.repeats.size(), kMostLinesShown);
}

void WriteLosses(Page& page, const HistorySummary& summary) {
  const GpuHours& hours = summary.total.hours;
  if (hours.Lost() <= 0) return;
  page.Heading("GPU-hours lost");
  for (const auto& [lost, what] :
       {std::pair(hours.hang, "in hangs"), std::pair(hours.slowdown, "to slowdowns"),
        std::pair(hours.start_up, "in start-up"),
        std::pair(hours.since_checkpoint, "of work since the last checkpoint")}) {
    if (lost > 0) page.Line(fmt::format("  {:>9}  measured, {}", Hours(lost), what));
  }
  if (hours.estimated > 0)
    page.Line(fmt::format(
        "  {:>9}  estimated, where no log shows a checkpoint, from one every {} (--checkpoint-interval)",
        Hours(hours.estimated), FormatDuration(summary.question.habit.interval)));
}

void WriteSizes(Page& page, const HistorySummary& summary) {
  if (std::ranges::none_of(summary.sizes,
                           [](const SizeClass& size) { return size.expected_time_to_failure.has_value(); }))
    return;
  const auto line = [](const auto&... cells) {
    return fmt::format("  {:<10}{:>9}{:>8}{:>12}{:>12}{:>18}", cells...);
  };
  page.Heading("Mean time to a fault of the cluster");
  page.Line(line("hosts", "attempts", "faults", "measured", "expected", "checkpoint every"), Tone::kFaint);
  for (const SizeClass& size : summary.sizes) {
    std::optional<Duration> measured;
    if (size.interruptions > 0)
      measured = FromSeconds(3600 * size.hours / static_cast<double>(size.interruptions));
    page.Line(line(size.fewest_hosts == size.most_hosts
                       ? std::to_string(size.most_hosts)
                       : fmt::format("{}-{}", size.fewest_hosts, size.most_hosts),
                   size.attempts, size.interruptions, LongLength(measured),
                   LongLength(size.expected_time_to_failure), LongLength(size.checkpoint_interval)));
  }
  page.Paragraph(
      fmt::format("Unexplained failures are not counted. The last two columns come from the whole fleet's "
                  "rate, and a checkpoint that takes {} (--checkpoint-time).",
                  FormatDuration(summary.question.habit.write_time)),
      2);
}

void WriteProblems(Page& page, const HistorySummary& summary) {
  std::vector<std::string> problems;
  summary.ForEachJob([&](std::span<const AttemptRow* const> attempts) {
    const AttemptRow& row = *attempts.back();
    if (!row.result->problem.empty())
      problems.push_back(fmt::format("  job {}: {}", Excerpt(row.job), row.result->problem));
  });
  if (!problems.empty()) page.Heading("Logs that were not read in full");
  for (const std::string& problem : FirstOf(problems, kMostLinesShown)) page.Line(problem);
  WriteRest(page, problems.size(), kMostLinesShown);
  std::vector<std::string> notes = summary.history.notes;
  const auto is_silent = [](const AttemptRow* row) {
    return row->Failed() && row->result->cause.empty() && row->result->source.empty();
  };
  if (const auto silent = static_cast<std::size_t>(std::ranges::count_if(summary.rows, is_silent));
      silent > 0)
    notes.push_back(
        fmt::format("No log shows an error for {}. Without logs, hangs and slowdowns are not counted either.",
                    Count(silent, "failed attempt")));
  if (summary.without_gpu_count > 0)
    notes.push_back(fmt::format(
        "The GPU-hours leave out {} with no count of GPUs. Slurm gives it in the column AllocTRES.",
        Count(summary.without_gpu_count, "attempt")));
  const std::vector<SourceReport>& unread = summary.history.unread;
  const std::span<const SourceReport> shown = FirstOf(unread, kMostLinesShown);
  if (unread.size() > shown.size())
    notes.push_back(
        fmt::format("{} more files were not read, which --json lists.", unread.size() - shown.size()));
  page.Footnotes({shown.begin(), shown.end()}, notes);
}

}  // namespace

std::string HistoryText(const HistorySummary& summary, bool colour) {
  Page page(colour);
  WriteFirstLines(page, summary);
  WriteGroups(page, summary, summary.question.by);
  if (summary.question.by == GroupBy::kCause) WriteGroups(page, summary, GroupBy::kOwner);
  WriteErrors(page, summary.errors);
  WriteSuspicions(page, summary.suspicions);
  WriteLosses(page, summary);
  WriteSizes(page, summary);
  WriteProblems(page, summary);
  return page.text();
}

std::string HistoryHeadline(const HistorySummary& summary) {
  if (summary.rows.empty())
    return summary.history.rows.empty() ? "No job ran in that time."
                                        : fmt::format("The filters keep none of the {}.",
                                                      Count(summary.history.rows.size(), "attempt"));
  std::string line = fmt::format("{} of {} failed", summary.failed_jobs, Count(summary.jobs, "job"));
  if (summary.period)
    line += fmt::format(" between {} and {} UTC", Minute(summary.period->from), Minute(summary.period->to));
  const GpuHours& hours = summary.total.hours;
  if (hours.allocated > 0)
    line += fmt::format(", and {}{} of {} GPU-hours were lost", hours.estimated > 0 ? "about " : "",
                        Hours(hours.Lost()), Hours(hours.allocated));
  return line + ".";
}

std::string OffenceInWords(const Offender& offender) {
  std::string words =
      offender.attempts == 0
          ? fmt::format("It was at fault in {}", Count(offender.failures.size(), "attempt"))
          : fmt::format("{} of its {} failed, where {} would on a good host", offender.failures.size(),
                        Count(offender.attempts, "attempt"), Hours(offender.expected));
  if (offender.since) words += fmt::format(". It began at about {} UTC", Minute(*offender.since));
  if (offender.users > 0) words += fmt::format(", and has hit {}", Count(offender.users, "user"));
  if (offender.lost_gpu_hours > 0)
    words += fmt::format(". It cost {} GPU-hours", Hours(offender.lost_gpu_hours));
  if (offender.recovered && offender.last)
    words += fmt::format(". It has worked since {}", Minute(*offender.last));
  if (offender.hosts.size() > 1)
    words += ". These hosts ran the same jobs: run jobs on each alone to tell which";
  return words + ".";
}

}  // namespace walkdown::inline history
