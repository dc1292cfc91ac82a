#include "agent/job_profiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/tree.h"
#include "profile/cpu_profiler.h"
#include "profile/outside_profiler.h"

namespace walkdown::inline agent {

std::unique_ptr<JobProfiler> JobProfiler::Start(const Agent& agent, const Log& log) {
  const AgentConfig& config = agent.machine().config;
  const auto server = std::ranges::find(config.push, Protocol::kWalkdown, &Destination::protocol);
  if (!config.profiles.enabled || server == config.push.end() || agent.machine().is_switch()) return nullptr;
  Result<HttpSend> send = agent.machine().http(server->http);
  if (!send) return nullptr;
  auto profiler = std::make_unique<JobProfiler>(agent, std::move(*send), log);
  profiler->thread_ = std::jthread([own = profiler.get()](const std::stop_token& stop) { own->Watch(stop); });
  return profiler;
}

bool JobProfiler::Stop() {
  thread_.request_stop();
  return !busy_;
}

bool JobProfiler::Rest(const std::stop_token& stop, Duration length) {
  std::unique_lock lock(mutex_);
  busy_ = false;
  woken_.wait_for(lock, stop, length, [] { return false; });
  busy_ = true;
  return !stop.stop_requested();
}

void JobProfiler::Watch(const std::stop_token& stop) {
  const AgentConfig& config = agent_.machine().config;
  for (Duration pause = 3 * config.push_interval; Rest(stop, pause);) {
    const SharedEnricher enricher = agent_.enricher();
    const bool works = std::ranges::any_of(enricher->node().processes, [](const LocalProcess& process) {
      return !process.context.Job().empty();
    });
    pause = works && ProfileOne(stop, enricher->node()) ? config.profiles.every : 3 * config.push_interval;
  }
}

Result<std::string> JobProfiler::Take(const std::stop_token& stop,
                                      const std::vector<const LocalProcess*>& processes) {
  const ProfileSettings& settings = agent_.machine().config.profiles;
  if (!settings.command.empty()) {
    const auto rank = std::ranges::find_if(
        processes, [](const LocalProcess* process) { return !process->context.rank.empty(); });
    return RunOutsideProfiler(settings.command, (rank == processes.end() ? processes.front() : *rank)->pid,
                              settings.length);
  }
  std::set<int> pids;
  for (const LocalProcess* const process : processes) pids.insert(process->pid);
  TRY_ASSIGN(const std::unique_ptr<CpuProfiler> profiler, CpuProfiler::OfProcesses(pids));
  for (Duration left = settings.length; left > 0s && Rest(stop, std::min<Duration>(left, 500ms));
       left -= 500ms)
    profiler->Drain();
  // That it used no CPU is an answer too.
  return profiler->stacks().empty() ? "[no samples: the job was off the CPU] 0\n"
                                    : Folded(profiler->stacks());
}

bool JobProfiler::ProfileOne(const std::stop_token& stop, const NodeFacts& node) {
  const std::string& host = agent_.machine().config.hostname;
  const Result<HttpResponse> answer = send_({.path = "/api/v1/wanted-profiles", .form = {{"host", host}}});
  const Result<Tree> wanted = ParseJson(answer && answer->status == 200 ? answer->body : "{}");
  for (const Value job : wanted ? wanted->Root()["jobs"].Items() : std::vector<Value>()) {
    std::vector<const LocalProcess*> processes;
    for (const LocalProcess& process : node.processes) {
      if (!job.Text().empty() && process.context.Job() == job.Text()) processes.push_back(&process);
    }
    if (processes.empty()) continue;
    const Result<std::string> profile = Take(stop, processes);
    if (stop.stop_requested()) break;
    const Result<HttpResponse> sent = IfOk(profile, [&] {
      return send_(
          {.path = "/api/v1/profiles",
           .form = {{"job", job.Text()}, {"ci_run", processes.front()->context.ci_job_id}, {"host", host}},
           .post = true,
           .body = *profile,
           .headers = {"Content-Type: application/octet-stream", "Expect:"}});
    });
    const std::string outcome =
        sent ? fmt::format("the server answered {}", sent->status) : ToString(sent.error());
    log_(sent && sent->status < 300 ? "profiled job " + job.Text()
                                    : fmt::format("cannot profile job {}: {}", job.Text(), outcome));
    return true;
  }
  return false;
}

}  // namespace walkdown::inline agent
