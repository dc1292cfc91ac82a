#include "history/history_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "report/html.h"
#include "report/json_values.h"
#include "report/web_assets.h"

namespace walkdown::inline history {
namespace {

constexpr std::size_t kMostExamples = 20;

double InThousandths(double value) { return std::round(value * 1000) / 1000; }

Json HoursOrNull(const std::optional<Duration>& length) {
  return length ? Json(InThousandths(Seconds(*length) / 3600)) : Json();
}

Json NewestJobs(const std::vector<const AttemptRow*>& rows) {
  return ArrayOf(std::span(rows).last(std::min(rows.size(), kMostExamples)),
                 [](const AttemptRow* row) { return "job/" + row->job; });
}

Json GpuHoursJson(const GpuHours& hours) {
  return {{"allocated", InThousandths(hours.allocated)},
          {"lost", InThousandths(hours.Lost())},
          {"measured",
           {{"hang", InThousandths(hours.hang)},
            {"slowdown", InThousandths(hours.slowdown)},
            {"start_up", InThousandths(hours.start_up)},
            {"since_checkpoint", InThousandths(hours.since_checkpoint)}}},
          {"estimated", InThousandths(hours.estimated)}};
}

Json GroupJson(const AttemptGroup& group) {
  return {{"key", TextOrNull(group.key)},
          {"owner", TextOrNull(std::string(group.owner))},
          {"attempts", group.attempts},
          {"failed", group.failed},
          {"gpu_hours", GpuHoursJson(group.hours)}};
}

Json ErrorJson(const ErrorGroup& group) {
  const AttemptResult& example = *group.rows.back()->result;
  return {{"cause", TextOrNull(std::string(example.cause.name()))},
          {"error", example.quote},
          {"source", example.source},
          {"attempts", group.rows.size()},
          {"jobs", group.jobs},
          {"users", group.users},
          {"same_on_retry", group.same_on_retry},
          {"lost_gpu_hours", InThousandths(group.lost_gpu_hours)},
          {"examples", NewestJobs(group.rows)}};
}

Json OffenderJson(const Offender& offender) {
  return {{"part", offender.part},
          {"hosts", offender.hosts},
          {"evidence", OffenceInWords(offender)},
          {"since", TimeJson(offender.since)},
          {"last", TimeJson(offender.last)},
          {"recovered", offender.recovered},
          {"attempts", offender.attempts},
          {"failed", offender.failures.size()},
          {"expected", InThousandths(offender.expected)},
          {"users", offender.users},
          {"log10_odds", InThousandths(offender.log10_odds)},
          {"lost_gpu_hours", InThousandths(offender.lost_gpu_hours)},
          {"examples", NewestJobs(offender.failures)}};
}

Json RepeatJson(const RepeatedFault& repeat) {
  const auto fault = [](const AttemptRow& row) {
    return Json{
        {"job", "job/" + row.job}, {"cause", row.result->cause.name()}, {"time", TimeJson(row.End())}};
  };
  return {{"part", repeat.part},
          {"first", fault(*repeat.first)},
          {"returned", Rfc3339(repeat.returned)},
          {"again", fault(*repeat.again)}};
}

Json SizeJson(const SizeClass& size) {
  return {
      {"fewest_hosts", size.fewest_hosts},
      {"most_hosts", size.most_hosts},
      {"attempts", size.attempts},
      {"hours", InThousandths(size.hours)},
      {"interruptions", size.interruptions},
      {"measured_mttf_hours",
       size.interruptions == 0 ? Json()
                               : Json(InThousandths(size.hours / static_cast<double>(size.interruptions)))},
      {"expected_mttf_hours", HoursOrNull(size.expected_time_to_failure)},
      {"checkpoint_interval_hours", HoursOrNull(size.checkpoint_interval)}};
}

Json TimelineJson(const HistorySummary& summary) {
  using Cell = HistoryTimeline::Cell;
  const HistoryTimeline& timeline = summary.timeline;
  if (timeline.steps == 0) return {};
  const auto of_cause = [](const auto& lost) {
    return Json{{"cause", lost.first}, {"gpu_hours", ArrayOf(lost.second, InThousandths)}};
  };
  const auto of_host = [&](const auto& host) {
    return Json{{"host", summary.history.hosts()[host.first]},
                {"attempts", ArrayOf(host.second, [](const Cell& cell) { return cell.attempts; })},
                {"failed", ArrayOf(host.second, [](const Cell& cell) { return cell.failed; })}};
  };
  return {{"from", Rfc3339(timeline.from)},
          {"step_seconds", Seconds(timeline.step)},
          {"steps", timeline.steps},
          {"lost", ArrayOf(timeline.lost_by_cause, of_cause)},
          {"hosts", ArrayOf(timeline.hosts, of_host)}};
}

Json AllButJobs(const HistorySummary& summary) {
  const JobHistory& history = summary.history;
  const Suspicions& found = summary.suspicions;
  Json groups;
  for (std::size_t i = 0; i < kGroupings.size(); ++i)
    groups[std::string(kGroupings.at(i))] = ArrayOf(summary.groups.at(i), GroupJson);
  Json undecided = ArrayOf(found.undecided, OffenderJson);
  for (Json& one : undecided) one["part"] = nullptr;
  const auto ranked = [&](const RankedHost& one) {
    return Json{{"part", history.HostPart(one.host)}, {"score", one.score}};
  };
  return {{"schema", "walkdown.history/1"},
          {"summary", HistoryHeadline(summary)},
          {"window", WindowJson(summary.period)},
          {"counts",
           {{"jobs", summary.jobs},
            {"failed_jobs", summary.failed_jobs},
            {"attempts", summary.total.attempts},
            {"failed_attempts", summary.total.failed},
            {"without_gpu_count", summary.without_gpu_count}}},
          {"gpu_hours", GpuHoursJson(summary.total.hours)},
          {"assumed",
           {{"checkpoint_interval_seconds", Seconds(summary.question.habit.interval)},
            {"checkpoint_time_seconds", Seconds(summary.question.habit.write_time)}}},
          {"offenders", ArrayOf(found.offenders, OffenderJson)},
          {"exclude", TextOrNull(found.HostList())},
          {"undecided", undecided},
          {"repeats", ArrayOf(found.repeats, RepeatJson)},
          {"ranking", ArrayOf(found.ranking, ranked)},
          {"groups", groups},
          {"errors", ArrayOf(summary.errors, ErrorJson)},
          {"sizes", ArrayOf(summary.sizes, SizeJson)},
          {"timeline", TimelineJson(summary)},
          {"notes", history.notes},
          {"unread", ArrayOf(history.unread, SourceJson)}};
}

// A tree for each of a million attempts would take most of the run's time.
class JobWriter {
 public:
  JobWriter(const HistorySummary& summary, std::string& into) : summary_(summary), into_(into) {}

  void Write(std::span<const AttemptRow* const> attempts) {
    const AttemptRow& last = *attempts.back();
    into_ += "\n    {";
    Field("job", "job/" + last.job);
    Field("name", last.name);
    Field("user", last.user);
    Field("account", last.account);
    Field("partition", last.partition);
    Fields(last);
    into_ += R"(,"earlier_attempts":[)";
    for (const AttemptRow* const row : attempts.first(attempts.size() - 1)) {
      into_ += row == attempts.front() ? "{" : ",{";
      Fields(*row);
      into_ += '}';
    }
    into_ += "]}";
  }

 private:
  void Text(std::string_view text) {
    if (text.empty()) {
      into_ += "null";
    } else if (std::ranges::all_of(text,
                                   [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
      into_.append(1, '"').append(text).append(1, '"');
    } else {
      into_ += Trim(Dump(text));
    }
  }

  void Field(std::string_view name, std::string_view text) {
    into_.append(1, '"').append(name).append("\":");
    Text(text);
    into_ += ',';
  }

  void Fields(const AttemptRow& row) {
    const AttemptResult& result = *row.result;
    const bool explained = !result.cause.empty();
    Field("state", row.state);
    Field("start", row.start ? Rfc3339(*row.start) : "");
    Field("end", row.start && !row.running ? Rfc3339(*row.start + row.elapsed) : "");
    Field("cause", result.cause.name());
    Field("part", summary_.history.PartOf(row));
    Field("owner", explained ? ToString(result.owner) : "");
    Field("confidence", explained ? ToString(result.confidence) : "");
    Field("error", result.quote);
    Field("source", result.source);
    Field("problem", result.problem);
    into_ += R"("hosts":[)";
    for (const HostNumber host : row.hosts) {
      if (host != row.hosts.front()) into_ += ',';
      Text(summary_.history.hosts()[host]);
    }
    const GpuHours hours = summary_.HoursOf(row);
    fmt::format_to(
        std::back_inserter(into_),
        R"(],"attempt":{},"failed":{},"same_as_before":{},"gpus":{},"gpu_hours":{},"lost_gpu_hours":{})",
        row.number, row.Failed(), summary_.same_on_retry.contains(&row),
        row.gpus ? std::to_string(*row.gpus) : "null", InThousandths(hours.allocated),
        InThousandths(hours.Lost()));
  }

  const HistorySummary& summary_;
  std::string& into_;
};

using JobAttempts = std::span<const AttemptRow* const>;

std::vector<JobAttempts> JobsForAPage(const HistorySummary& summary) {
  std::vector<JobAttempts> jobs;
  summary.ForEachJob([&](JobAttempts attempts) {
    const auto had_trouble = [](const AttemptRow* row) {
      return row->EndedEarly() || row->result->troubled || !row->result->problem.empty();
    };
    if (std::ranges::any_of(attempts, had_trouble)) jobs.push_back(attempts);
  });
  std::ranges::stable_sort(jobs, std::greater(), [](JobAttempts attempts) { return attempts.back()->End(); });
  jobs.resize(std::min(jobs.size(), kJobsOnAPage));
  return jobs;
}

}  // namespace

void WriteHistoryJson(const HistorySummary& summary, JobsListed listed, const WritePiece& write) {
  constexpr std::size_t kPiece = 1U << 16U;
  std::string text = Dump(AllButJobs(summary));
  text.resize(text.rfind("\n}"));
  text += ",\n  \"jobs\": [";
  bool first = true;
  const auto add = [&](JobAttempts attempts) {
    if (!std::exchange(first, false)) text += ',';
    JobWriter(summary, text).Write(attempts);
    if (text.size() < kPiece) return;
    write(text);
    text.clear();
  };
  if (listed == JobsListed::kAll) {
    summary.ForEachJob(add);
  } else {
    std::ranges::for_each(JobsForAPage(summary), add);
  }
  write(text + "\n  ]\n}\n");
}

std::string HistoryHtml(const HistorySummary& summary) {
  std::string data;
  WriteHistoryJson(summary, JobsListed::kForAPage, [&](std::string_view piece) { data += piece; });
  return PageHtml(
      {HistoryHeadline(summary), HistoryText(summary, false), data, HistoryStyle(), HistoryScript()});
}

}  // namespace walkdown::inline history
