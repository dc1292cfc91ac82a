#include "cli/history_sources.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/progress.h"
#include "cli/read_server.h"
#include "cli/slurm_logs.h"
#include "history/triage.h"
#include "schedulers/kubeconfig.h"
#include "schedulers/kubernetes_pods.h"
#include "sources/archive.h"
#include "sources/case.h"
#include "sources/files.h"
#include "sources/prometheus.h"
#include "sources/prometheus_jobs.h"

/// @limits `history`
/// - With `--prometheus`, it reads the last hour of the {kMostJobsWithMetrics} largest attempts that may have
///   failed.
/// - With `--kubeconfig`, it reads the last 500 lines of up to {kMostContainersOfAJob} failed containers of
///   each job.

namespace walkdown::inline cli {
namespace {

// Each takes about a hundred queries.
constexpr std::size_t kMostJobsWithMetrics = 30;
constexpr std::size_t kMostContainersOfAJob = 16;

class HistoryReader {
 public:
  HistoryReader(const HistoryArguments& arguments, const Interval& window, const Console& console,
                const std::optional<TimeZone>& zone)
      : arguments_(arguments),
        progress_(console),
        index_(history_, zone.value_or(TimeZone())),
        options_{.resolve = {.zone = zone, .today = console.now()}, .window = window},
        asked_{window.from, std::min(window.to, console.now())} {}

  Result<JobHistory> Read() {
    Result<void> read = ReadPaths(arguments_.paths, IntoIndex());
    if (read && arguments_.slurm) read = AskSlurm();
    if (read && !arguments_.kubeconfig.empty()) read = AskKubernetes();
    if (read && !arguments_.server.url.empty()) read = AskPrometheus();
    options_.fetch = [this](const IndexedJob& job) { return Fetch(job); };
    options_.progress = [this](double done) { progress_.ShowShare("Diagnosing", done); };
    if (read) Triage(index_, options_, history_);
    progress_.Clear();
    TRY(read);
    return std::move(history_);
  }

 private:
  ReadCallbacks IntoIndex() {
    const auto add = [this](Observations source) { index_.Add(std::move(source)); };
    return {.source = add,
            .progress = [this](std::string_view path, std::uint64_t bytes) { progress_.Show(path, bytes); },
            .jobs = add};
  }

  static void ReadText(std::string_view text, const std::string& name, const ReadCallbacks& callbacks) {
    ByteStream stream = ByteStream::Of(text);
    ReadUnpacking(stream, {.path = name, .location = name}, callbacks);
  }

  Result<void> AskSlurm() {
    TRY_ASSIGN(SlurmAccounts accounts, AskSlurmAccounts(RunCommand, asked_));
    if (!accounts.logs.empty()) ReadText(accounts.table, "sacct", IntoIndex());
    if (!arguments_.no_logs) slurm_logs_.emplace(std::move(accounts.logs));
    return {};
  }

  Result<void> AskKubernetes() {
    if (!std::ranges::all_of(arguments_.space, [](char c) { return IsAlphanumeric(c) || c == '-'; }))
      return Failure(ErrorKind::kUsage, "expected letters, digits and hyphens", "--namespace");
    TRY_ASSIGN(kubernetes_, KubernetesClient({.kubeconfig = arguments_.kubeconfig}));
    TRY_ASSIGN(GpuPods pods, ListGpuPods(kubernetes_, arguments_.space));
    if (!pods.list.empty()) ReadText(pods.list, "pods", IntoIndex());
    history_.notes.emplace_back(
        "Kubernetes keeps no history: only the jobs whose pods still exist are counted.");
    options_.covers = Covers::kItsEnd;
    // The first to fail are the likeliest to say why.
    std::ranges::stable_sort(pods.failed, {}, &FailedContainer::end);
    for (FailedContainer& run : arguments_.no_logs ? std::span<FailedContainer>() : pods.failed) {
      std::vector<FailedContainer>& own = failed_containers_[{run.space, run.job}];
      if (own.size() < kMostContainersOfAJob) own.push_back(std::move(run));
    }
    return {};
  }

  Result<void> AskPrometheus() {
    TRY_ASSIGN(prometheus_, ConnectToPrometheus(arguments_.server));
    if (arguments_.paths.empty() && !arguments_.slurm && arguments_.kubeconfig.empty()) {
      TRY_ASSIGN(Observations listing, ListJobsInLabels(*prometheus_, asked_, [&](double done) {
                   progress_.ShowShare("Listing jobs", done);
                 }));
      index_.Add(std::move(listing));
      history_.notes.emplace_back(
          "Labels do not say how a job ended, and give its times only to five minutes. Add --slurm or "
          "--kubeconfig.");
    }
    std::vector<const AttemptRow*> wanted;
    for (const ListedAttempt& one : index_.listed()) {
      const bool may_have_failed = one.row.ending > Ending::kCompleted || one.row.state.empty();
      if (may_have_failed && one.row.start && one.row.Overlaps(options_.window)) wanted.push_back(&one.row);
    }
    std::ranges::stable_sort(wanted, std::greater(), [](const AttemptRow* row) {
      return Seconds(row->elapsed) * static_cast<double>(row->hosts.size());
    });
    if (wanted.size() > kMostJobsWithMetrics)
      history_.notes.push_back(
          fmt::format("Metrics were read for the {} largest of the {} attempts that may have failed. For "
                      "another, run `walkdown "
                      "explain --prometheus URL --job ID`.",
                      kMostJobsWithMetrics, wanted.size()));
    wanted.resize(std::min(wanted.size(), kMostJobsWithMetrics));
    for (const AttemptRow* const row : wanted) with_metrics_.emplace(row->start, row->hosts);
    return {};
  }

  void FetchMetrics(const PrometheusApi& api, const AttemptRow& row, const ReadCallbacks& keep) {
    if (!row.start || !with_metrics_.contains({row.start, row.hosts})) return;
    Subject subject;
    for (const HostNumber host : row.hosts) subject.hosts.insert(history_.hosts()[host]);
    const Time end = *row.start + row.elapsed;
    const Interval last{std::max(*row.start - kJobMargin, end - kUsualWindow),
                        std::min(end + kJobMargin, options_.resolve.today)};
    const Result<void> read = ReadPrometheus(api, subject,
                                             {std::chrono::floor<std::chrono::seconds>(last.from),
                                              std::chrono::ceil<std::chrono::seconds>(last.to)},
                                             arguments_.server.concurrency, keep);
    if (!read) keep.Deliver(Refused(api.name, read.error().message));
  }

  std::vector<Observations> Fetch(const IndexedJob& job) {
    std::vector<Observations> sources;
    const ReadCallbacks keep{.source = [&](Observations source) { sources.push_back(std::move(source)); }};
    if (job.attempts.empty()) return sources;
    if (slurm_logs_ && job.logs.empty()) sources = slurm_logs_->Read(job.id);
    // Nobody misses the log of a job that ended well.
    if (std::ranges::none_of(job.attempts,
                             [](const ListedAttempt& one) { return one.row.ending > Ending::kCompleted; }))
      std::erase_if(sources,
                    [](const Observations& log) { return log.report.status == SourceStatus::kRefused; });
    const auto failed =
        failed_containers_.find({std::string(job.attempts.front().space), std::string(FileName(job.id))});
    for (const FailedContainer& run :
         failed == failed_containers_.end() ? std::span<FailedContainer>() : failed->second) {
      const Result<std::string> text = LastLinesOf(kubernetes_, run);
      text ? ReadText(*text, run.host + "/" + run.LogName(), keep)
           : keep.Deliver(Refused(run.LogName(), text.error().message));
    }
    for (const ListedAttempt& attempt : job.attempts) {
      if (prometheus_) FetchMetrics(*prometheus_, attempt.row, keep);
    }
    return sources;
  }

  const HistoryArguments& arguments_;
  Progress progress_;
  JobHistory history_;
  JobIndex index_;
  TriageOptions options_;
  Interval asked_;
  std::optional<SlurmLogs> slurm_logs_;
  HttpSend kubernetes_;
  std::map<std::pair<std::string, std::string>, std::vector<FailedContainer>> failed_containers_;
  std::optional<PrometheusApi> prometheus_;
  std::set<std::pair<std::optional<Time>, std::vector<HostNumber>>> with_metrics_;
};

}  // namespace

Result<JobHistory> ReadHistory(const HistoryArguments& arguments, const Interval& window,
                               const Console& console) {
  std::optional<TimeZone> zone;
  if (!arguments.timezone.empty()) {
    const Result<TimeZone> named = TimeZone::Named(arguments.timezone);
    if (!named) return Failure(ErrorKind::kUsage, named.error().message, "--timezone");
    zone = *named;
  }
  return HistoryReader(arguments, window, console, zone).Read();
}

}  // namespace walkdown::inline cli
