#include "agent/agent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "agent/job_profiler.h"
#include "agent/listeners.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/host_name.h"
#include "cli/service.h"
#include "collect/registry.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

constexpr Duration kShortestInterval = 100ms;
// The server takes a host that promises more for blind.
constexpr Duration kLongestInterval = 5min;

// "URL", or "PROTOCOL=URL".
Result<Destination> ParseDestination(const std::string& text) {
  Destination to{.http = {.url = text}};
  for (const Protocol protocol :
       {Protocol::kWalkdown, Protocol::kRemoteWrite, Protocol::kOtlpHttp, Protocol::kOtlpGrpc}) {
    if (Before(text, "=") == ToString(protocol)) to = {protocol, {.url = std::string(After(text, "="))}};
  }
  if (!IsHttpUrl(to.http.url))
    return Failure(
        ErrorKind::kUsage,
        fmt::format(
            R"(expected a URL, after remote_write=, otlp_http= or otlp_grpc= if it is no walkdown server, found "{}")",
            Excerpt(WithoutCredentials(text))),
        "--push");
  const char* const token = std::getenv("WALKDOWN_TOKEN");  // NOLINT(concurrency-mt-unsafe)
  if (token != nullptr && to.protocol == Protocol::kWalkdown)
    to.http.headers.push_back(fmt::format("Authorization: Bearer {}", Trim(token)));
  return to;
}

// Flags win over the file.
Result<void> ApplyFlags(const AgentArguments& arguments, AgentConfig& config) {
  if (!arguments.listen.empty()) {
    const Result<ListenAddress> address = ParseListenAddress(arguments.listen);
    if (!address) return Failure(ErrorKind::kUsage, address.error().message, "--listen");
    config.listen = *address;
  }
  for (const auto& [flag, text, field] :
       {std::tuple("--interval", arguments.interval, &AgentConfig::interval),
        std::tuple("--idle-interval", arguments.idle_interval, &AgentConfig::idle_interval)}) {
    const std::optional<Duration> length = text.empty() ? config.*field : ParseDuration(text);
    if (length < kShortestInterval || length > kLongestInterval)
      return Failure(ErrorKind::kUsage,
                     fmt::format(R"(expected a length from 100ms to 5m, found "{}")",
                                 text.empty() ? FormatDuration(config.*field) : Excerpt(text)),
                     text.empty() ? arguments.config : flag);
    config.*field = length.value_or(config.*field);
  }
  if (!arguments.push.empty()) config.push.clear();
  for (const std::string& text : arguments.push) {
    TRY_ASSIGN(Destination to, ParseDestination(text));
    config.push.push_back(std::move(to));
  }
  if (!arguments.root.empty()) config.root = arguments.root;
  if (!arguments.state.empty()) config.state = arguments.state;
  if (!arguments.host.empty()) config.hostname = arguments.host;
  return {};
}

Result<AgentConfig> ConfigOf(const AgentArguments& arguments) {
  Result<AgentConfig> config = arguments.config.empty()
                                   ? AgentConfig{}
                                   : ReadAgentConfig(arguments.config, ReadSmallFile, CollectorNames());
  if (!config) return config;
  TRY(ApplyFlags(arguments, *config));
  if (std::error_code ignored; !std::filesystem::is_directory(config->root, ignored))
    return Failure(ErrorKind::kUsage, "--root must be a folder", config->root);
  if (!config->tokens.empty() && !config->listen.IsLoopback() && !config->tls && !config->plain_text)
    return Failure(ErrorKind::kUsage,
                   "the read token would cross the network in clear: give `tls` in the configuration, or "
                   "`plain_text: true`",
                   ToString(config->listen));
  if ((config->otlp_http || config->otlp_grpc) && config->push.empty())
    return Failure(ErrorKind::kUsage, "`receive` needs a destination under `push`", arguments.config);
  if (config->remote_write &&
      std::ranges::count(config->push, Protocol::kRemoteWrite, &Destination::protocol) == 0)
    return Failure(ErrorKind::kUsage, "`receive.remote_write` needs a remote_write destination under `push`",
                   arguments.config);
  HostFs fs(config->root);
  const std::string kernels = fs.Text("proc/sys/kernel/hostname");
  const Result<std::string> host =
      HostName(config->hostname.empty() ? std::string(Before(kernels, ".")) : config->hostname);
  if (!host)
    return Failure(
        ErrorKind::kUsage, host.error().message,
        arguments.host.empty() && !config->hostname.empty() ? arguments.config + ": hostname" : "--host");
  config->hostname = *host;
  if (!config->is_switch) config->is_switch = fs.Exists("etc/sonic") || fs.Exists("etc/cumulus");
  return config;
}

void SampleUntilStopped(Agent& agent, const Signals& signals) {
  const Duration interval = agent.machine().config.interval;
  // A whole fleet samples at the same moments: counters at the two ends of a link then compare, and the ranks
  // of a job are disturbed together and not in turn.
  const auto next_tick = [&] {
    const Duration wait = interval - agent.machine().now().time_since_epoch() % interval;
    return SteadyTime() + (wait < interval / 4 ? wait + interval : wait);
  };
  for (Duration next = next_tick();;) {
    const std::optional<int> signal = signals.Wait(next - SteadyTime());
    if (signal && signal != SIGHUP) return;
    if (SteadyTime() < next) continue;
    agent.Tick(std::min<Duration>(interval / 2, 2s));
    next = next_tick();
  }
}

}  // namespace

ExitStatus RunAgent(const AgentArguments& arguments, bool json, const Console& console) {
  const Result<AgentConfig> config = ConfigOf(arguments);
  if (!config) return console.Fail(config.error());
  if (arguments.check) return console.Answer(json ? "{\"valid\": true}\n" : "The configuration is valid.\n");

  const Signals signals;
  ReleaseStartUpPages();
  const Log log = LogTo(console, console.now);
  Result<std::unique_ptr<Agent>> agent =
      Agent::Start({.config = *config, .now = console.now}, AllCollectors(), log);
  if (!agent) return console.Fail(agent.error());
  Result<std::unique_ptr<AgentListeners>> listeners = AgentListeners::Start(**agent);
  if (!listeners) return console.Fail(listeners.error());
  Announce("agent", (*listeners)->url(),
           {{"otlp_http", (*listeners)->otlp_http()},
            {"otlp_grpc", (*listeners)->otlp_grpc()},
            {"remote_write", (*listeners)->remote_write()}},
           json, console, log);
  std::unique_ptr<JobProfiler> profiler = JobProfiler::Start(**agent, log);
  SampleUntilStopped(**agent, signals);
  log("stopping");
  const bool profiler_rests = !profiler || profiler->Stop();
  if (profiler_rests) profiler.reset();
  const auto until = std::chrono::steady_clock::now() + config->grace;
  listeners->reset();
  const bool sent = (*agent)->Stop(until);
  if (!sent) log("some data could not be sent in time, and waits in the spool");
  if (sent && profiler_rests) agent->reset();
  // A thread that is stuck in a request or in a driver cannot be waited for.
  if (!sent || !profiler_rests || Lane::Abandoned() > 0) std::_Exit(0);
  return ExitStatus::kOk;
}

}  // namespace walkdown::inline cli
