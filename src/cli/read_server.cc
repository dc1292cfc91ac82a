#include "cli/read_server.h"

#include <fmt/format.h>

#include <cstdlib>
#include <thread>

#include "base/text.h"
#include "formats/tree.h"
#include "sources/case.h"
#include "sources/files.h"
#include "sources/prometheus.h"

namespace walkdown::inline cli {
namespace {

constexpr Duration kSearchedForJob = std::chrono::days(30);
constexpr Duration kLongestRawWindow = 24h;

// A secret on the command line would show in `ps`.
Result<std::string> Secret(const std::string& file, const char* variable) {
  const char* const value = std::getenv(variable);
  const Result<std::string> text =
      file.empty() ? std::string(value == nullptr ? "" : value) : ReadSmallFile(file);
  if (text && !file.empty() && Trim(*text).empty())
    return Failure(ErrorKind::kUsage, "the file is empty", file);
  return text ? Result<std::string>(std::string(Trim(*text))) : text;
}

// When the files say that the job ran, or else when they last show anything.
std::optional<Interval> LifetimeInFiles(const Evidence& files, Time now) {
  std::optional<Time> last = files.window ? std::optional(files.window->to) : std::nullopt;
  if (!files.job) return files.window;
  for (const Event& event : files.events) last = std::max(last, event.time);
  for (const ProcessFailure& failure : files.failures) last = std::max(last, failure.time);
  if (files.job->end) last = files.job->end;
  if (!last && !files.job->start) return std::nullopt;
  const Time to = last.value_or(now);
  return Interval{
      std::min(to, files.job->start.value_or(files.window ? files.window->from : to - kUsualWindow)), to};
}

// A long range only says where to look for the job.
Result<Interval> JobWithin(const Interval& range, const PrometheusApi& api, std::optional<Interval> lifetime,
                           Question& question) {
  if (range.Length() <= kSearchedForJob && !question.job.empty() &&
      !(lifetime && lifetime->Overlaps(range))) {
    TRY_ASSIGN(lifetime, FindJobLifetime(api, std::string(FileName(question.job)), range));
  }
  if (!lifetime || !lifetime->Overlaps(range))
    return Failure(ErrorKind::kUsage,
                   "raw samples are read, so a range of more than a day needs --job, and is at most 30 days; "
                   "for all the jobs of a long time, run `walkdown history`",
                   "--from");
  Interval window{std::max(range.from, lifetime->from - kJobMargin),
                  std::min(range.to, lifetime->to + kJobMargin)};
  if (window.Length() > kLongestRawWindow) {
    window.from = window.to - kLongestRawWindow;
    question.notes.push_back(
        fmt::format("Only the last day of metrics was read, from {}. Give --to for an earlier day.",
                    Rfc3339(window.from)));
  }
  return window;
}

Result<Interval> ChooseWindow(const ServerArguments& arguments, const PrometheusApi& api,
                              const Evidence& files, bool whole_fleet, Question& question) {
  const Time now = question.today;
  if (!arguments.from.empty() || !arguments.to.empty()) {
    const Result<Time> to =
        ParseMoment("--to", arguments.to.empty() ? "now" : arguments.to, now, question.timezone);
    const Result<Time> from = arguments.from.empty()
                                  ? to.value_or(now) - kUsualWindow
                                  : ParseMoment("--from", arguments.from, now, question.timezone);
    if (!from || !to) return std::unexpected(from ? to.error() : from.error());
    if (*from >= *to)
      return Failure(ErrorKind::kUsage,
                     fmt::format("{} is not before --to, {}", Rfc3339(*from), Rfc3339(*to)), "--from");
    if (*to - *from <= kLongestRawWindow) return Interval{*from, *to};
    return JobWithin({*from, *to}, api, whole_fleet ? std::nullopt : LifetimeInFiles(files, now), question);
  }
  std::optional<Interval> lifetime = whole_fleet ? std::nullopt : LifetimeInFiles(files, now);
  if (!lifetime && !question.job.empty()) {
    TRY_ASSIGN(const Interval found,
               FindJobLifetime(api, std::string(FileName(question.job)), {now - kSearchedForJob, now}));
    lifetime = found;
  }
  if (!lifetime) return Interval{now - kUsualWindow, now};
  Interval window = lifetime->Widened(kJobMargin);
  window.to = std::min(window.to, std::max(now, lifetime->to));
  if (window.Length() > kLongestUnaskedWindow) {
    window.from = window.to - kLongestUnaskedWindow;
    question.notes.push_back(fmt::format(
        "Only the last six hours of metrics were read, from {}. Give --from for an earlier start.",
        Rfc3339(window.from)));
  }
  return window;
}

Subject SubjectOf(const Question& question, const Evidence& files) {
  Subject subject{.job = std::string(FileName(question.job))};
  if (question.focus.starts_with("host/")) subject.hosts.insert(question.focus.substr(5));
  if (const std::string_view gpu = After(question.focus, "gpu/"); gpu.contains('/')) {
    subject.hosts.emplace(Before(gpu, "/"));
  } else {
    subject.gpu_uuid = gpu;
  }
  // A log may come from a few of the job's hosts, and only a scheduler lists them all.
  if (!files.job || (files.job->state.empty() && files.job->gpus.size() < files.job->size))
    return files.job ? Subject{} : subject;
  for (const PartIndex host : files.job->hosts) subject.hosts.insert(files.graph[host].name);
  return subject;
}

}  // namespace

Result<PrometheusApi> ConnectToPrometheus(const ServerArguments& arguments) {
  TRY_ASSIGN(HttpSend send, ClientFor(arguments, arguments.url, "WALKDOWN_PROMETHEUS_TOKEN"));
  return PrometheusApi{WithoutCredentials(arguments.url), std::move(send),
                       [](Duration pause) { std::this_thread::sleep_for(pause); }};
}

Result<void> ReadServer(const ServerArguments& arguments, const Evidence& from_files, bool whole_fleet,
                        Question& question, const ReadCallbacks& callbacks) {
  TRY_ASSIGN(const PrometheusApi api, ConnectToPrometheus(arguments));
  TRY_ASSIGN(const Interval window, ChooseWindow(arguments, api, from_files, whole_fleet, question));
  question.asked = {std::chrono::floor<std::chrono::seconds>(window.from),
                    std::chrono::ceil<std::chrono::seconds>(window.to)};
  return ReadPrometheus(api, whole_fleet ? Subject{} : SubjectOf(question, from_files), question.asked,
                        arguments.concurrency, callbacks);
}

Result<HttpSend> ClientFor(const ServerArguments& arguments, const std::string& url,
                           const char* token_variable) {
  const bool basic = !arguments.user.empty();
  const Result<std::string> secret = basic ? Secret(arguments.password_file, "WALKDOWN_PROMETHEUS_PASSWORD")
                                           : Secret(arguments.token_file, token_variable);
  const Result<Duration> timeout = ParseLength("--timeout", arguments.timeout);
  if (!secret || !timeout) return std::unexpected(secret ? timeout.error() : secret.error());
  HttpSettings settings{.url = url,
                        .headers = arguments.headers,
                        .user = arguments.user,
                        .password = basic ? *secret : "",
                        .ca_file = arguments.ca_file,
                        .timeout = *timeout};
  if (!basic && !secret->empty()) settings.headers.push_back("Authorization: Bearer " + *secret);
  if (!arguments.tenant.empty())
    settings.headers.insert(settings.headers.end(),
                            {"X-Scope-OrgID: " + arguments.tenant, "THANOS-TENANT: " + arguments.tenant});
  return MakeHttpClient(std::move(settings));
}

Result<std::string> AskServer(const ServerArguments& server, const HttpRequest& request) {
  const Result<HttpSend> send = ClientFor(server, server.walkdown, "WALKDOWN_TOKEN");
  const Result<HttpResponse> answer = IfOk(send, [&] { return (*send)(request); });
  if (answer && answer->status == 200) return answer->body;
  const Result<Tree> body = ParseJson(answer ? answer->body : "");
  return Failure(
      ErrorKind::kUnreadable,
      answer ? fmt::format("it answered {} {}", answer->status, body ? body->Root()["error"].Text() : "")
             : answer.error().message,
      WithoutCredentials(server.walkdown));
}

}  // namespace walkdown::inline cli
