#include <fmt/format.h>
#include <malloc.h>
#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/service.h"
#include "diagnose/catalogue.h"
#include "live/incidents/incident.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

// Flags win over the file.
// A misspelt name would keep alerts from a receiver without a word.
Result<void> CheckRouting(const Receiver& receiver) {
  std::vector<CauseSpec> causes = CatalogueInUse().causes();
  causes.push_back({.id = kUnexplained});
  const auto takes_any = [&](const Receiver& filter) {
    return std::ranges::any_of(
        causes, [&](const CauseSpec& one) { return filter.Takes(ToString(one.owner), one.id.name()); });
  };
  for (const std::string& owner : receiver.owners) {
    if (!takes_any({.owners = {owner}}))
      return Failure(ErrorKind::kUsage, "no cause has the owner " + Excerpt(owner), "owners");
  }
  for (const std::string& cause : receiver.causes) {
    if (!takes_any({.owners = receiver.owners, .causes = {cause}}))
      return Failure(
          ErrorKind::kUsage,
          fmt::format("no cause{} is {}", receiver.owners.empty() ? "" : " of those owners", Excerpt(cause)),
          "causes");
  }
  return {};
}

Result<ServerConfig> ConfigOf(const ServeArguments& arguments) {
  Result<ServerConfig> config =
      arguments.config.empty() ? ServerConfig{} : ReadServerConfig(arguments.config, ReadSmallFile);
  for (const Receiver& receiver : config ? config->receivers : std::vector<Receiver>())
    TRY(CheckRouting(receiver));
  const auto apply = [&](const char* flag, const std::string& text, auto ServerConfig::* field) {
    if (!config || text.empty()) return;
    const Result<ListenAddress> address = ParseListenAddress(text);
    if (address) *config.*field = *address;
    if (!address) config = Failure(ErrorKind::kUsage, address.error().message, flag);
  };
  apply("--listen", arguments.listen, &ServerConfig::listen);
  apply("--sflow", arguments.sflow, &ServerConfig::sflow);
  apply("--ipfix", arguments.ipfix, &ServerConfig::ipfix);
  apply("--otlp-grpc", arguments.otlp_grpc, &ServerConfig::otlp_grpc);
  if (config && !arguments.data.empty()) config->data = arguments.data;
  if (config && arguments.no_tokens) config->no_tokens = true;
  if (config && arguments.plain_text) config->plain_text = true;
  if (!arguments.prometheus.empty() && !IsHttpUrl(arguments.prometheus))
    return Failure(ErrorKind::kUsage, "expected a URL such as http://prometheus:9090", "--prometheus");
  if (config && !arguments.prometheus.empty()) config->prometheus.http.url = arguments.prometheus;
  if (config && !arguments.kubeconfig.empty()) config->prometheus.kubeconfig = arguments.kubeconfig;
  if (config && !config->prometheus.kubeconfig.empty() && config->prometheus.http.url.empty())
    return Failure(ErrorKind::kUsage, "requires --prometheus", "--kubeconfig");
  if (config && config->cluster && arguments.replay)
    return Failure(ErrorKind::kUsage, "a replay may not write to a cluster's stores", "--replay");
  if (!config || arguments.advertise.empty()) return config;
  if (!config->cluster || !IsHttpUrl(arguments.advertise))
    return Failure(ErrorKind::kUsage, "expected a URL, and `cluster` in the configuration", "--advertise");
  config->cluster->advertise = arguments.advertise;
  return config;
}

}  // namespace

ExitStatus RunServe(const ServeArguments& arguments, bool json, const Console& console) {
  const Result<ServerConfig> config = ConfigOf(arguments);
  const Result<void> safe = IfOk(config, [&] { return CheckExposure(*config); });
  if (!safe) return console.Fail(safe.error());
  if (arguments.check) return console.Answer(json ? "{\"valid\": true}\n" : "The configuration is valid.\n");
  const Signals signals;
  ReleaseStartUpPages();
  // In a heap that it shares with the hot window, a diagnosis is slow to find room.
  mallopt(M_ARENA_MAX, 16);
  const Log log = LogTo(console, console.now);
  Result<std::unique_ptr<Server>> server = Server::Start(*config, {console.now, log, arguments.replay});
  if (!server) return console.Fail(server.error());
  Announce((*server)->addresses(), json, console, log);
  for (std::optional<int> signal; !signal || signal == SIGHUP; signal = signals.Wait(1h)) {
    if (!signal) continue;
    const Result<ServerConfig> changed = ConfigOf(arguments);
    const Result<void> reloaded = IfOk(changed, [&] { return (*server)->Reload(*changed); });
    log(reloaded ? "reloaded the configuration"
                 : "kept the old configuration: " + ToString(reloaded.error()));
  }
  log("stopping");
  server->reset();
  return ExitStatus::kOk;
}

}  // namespace walkdown::inline cli
