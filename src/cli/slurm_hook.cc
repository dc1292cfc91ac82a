#include <syslog.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <ostream>
#include <thread>

#include "base/environment.h"
#include "base/text.h"
#include "cli/check_arguments.h"
#include "cli/read_walkdown.h"
#include "hooks/slurm_hooks.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

Result<std::vector<Observations>> StoredOfJob(const HttpSettings& server, Time now, const std::string& job) {
  const ServerArguments arguments{.walkdown = server.url,
                                  .headers = server.headers,
                                  .ca_file = server.ca_file,
                                  .timeout = std::to_string(server.timeout / 1ms) + "ms"};
  std::vector<Observations> sources;
  Question question{.job = job, .today = now};
  TRY(ReadWalkdown(arguments, false, question,
                   {.source = [&](Observations source) { sources.push_back(std::move(source)); }}));
  return sources;
}

Result<SlurmHook> SlurmHookOf(const HookArguments& arguments, const Console& console, const Log& log) {
  SlurmHook hook{.job = EnvironmentVariable("SLURM_JOB_ID"),
                 .job_nodes = EnvironmentVariable("SLURM_JOB_NODELIST"),
                 .log = log};
  if (hook.job_nodes.empty()) hook.job_nodes = EnvironmentVariable("SLURM_NODELIST");
  if (arguments.verb != "health-check" && !ParseInt64(hook.job))
    return Failure(ErrorKind::kUsage, "SLURM_JOB_ID is not set; this hook is for slurm.conf");
  if (!arguments.config.empty() || ::access(kUsualSlurmSettings, F_OK) == 0) {
    TRY_ASSIGN(hook.settings,
               ReadSlurmHookSettings(arguments.config.empty() ? kUsualSlurmSettings : arguments.config,
                                     ReadSmallFile));
  }
  NodeArguments where = arguments.where;
  if (where.host.empty()) where.host = EnvironmentVariable("SLURMD_NODENAME");
  TRY_ASSIGN(hook.check, OptionsForOwnNode(where, console));
  hook.check.deadline = std::min(hook.check.deadline, hook.settings.timeout / 5);
  if (!hook.settings.server.url.empty())
    hook.ask_server = std::bind_front(StoredOfJob, hook.settings.server, console.now());
  return hook;
}

Result<void> RunWithin(const std::string& verb, const SlurmHook& hook) {
  const Duration limit =
      hook.settings.timeout +
      (verb == "epilog" && hook.settings.epilog_level != CheckLevel::kDefault ? 5min : 0min);
  const std::jthread watchdog([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    if (std::condition_variable_any().wait_for(lock, stop, limit, [&] { return stop.stop_requested(); }))
      return;
    hook.log("it gave up after " + FormatDuration(limit));
    std::_Exit(0);
  });
  if (verb == "prolog") return RunProlog(hook);
  if (verb == "epilog") return RunEpilog(hook);
  return verb == "health-check" ? RunHealthCheck(hook) : RunControllerEpilog(hook);
}

}  // namespace

ExitStatus RunSlurmHook(const HookArguments& arguments, const Console& console) {
  // Slurm throws a hook's output away.
  const Log log = [&](const std::string& line) {
    const std::string said = Printable(arguments.verb + ": " + line);
    ::syslog(LOG_DAEMON | LOG_NOTICE, "%s", said.c_str());
    console.err << "walkdown " + said + "\n" << std::flush;
  };
  const Result<SlurmHook> hook = SlurmHookOf(arguments, console, log);
  if (const Result<void> done = IfOk(hook, [&] { return RunWithin(arguments.verb, *hook); }); !done)
    log(ToString(done.error()));
  return ExitStatus::kOk;
}

}  // namespace walkdown::inline cli
