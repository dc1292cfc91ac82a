#include "config/server_config.h"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include "base/host_list.h"
#include "base/text.h"
#include "config/cardinality_fields.h"
#include "config/remediation_fields.h"
#include "config/service_fields.h"
#include "config/store_fields.h"
#include "config/yaml_fields.h"
#include "model/catalogue/exported_metric.h"

namespace walkdown::inline config {
namespace {

using Node = YAML::Node;

// "node06:9400". Anything more would let a target file choose the path or the credentials.
YamlFields::Reader Targets(YamlFields& yaml, std::vector<std::string>& into) {
  return yaml.Each([&](const Node& node) {
    const std::string target = yaml.Scalar(node);
    const auto plain = [](char c) { return IsAlphanumeric(c) || std::string_view(".-_:[]").contains(c); };
    if (target.empty() || !std::ranges::all_of(target, plain))
      yaml.Fail(node, fmt::format(R"(expected a target such as node06:9400, found "{}")", Excerpt(target)));
    into.push_back(target);
  });
}

class ConfigReader : public ServiceFields {
 public:
  ConfigReader(const std::string& path, const FileReader& read) : ServiceFields(path, read) {}

  Result<ServerConfig> ReadAll(const std::string& text) {
    StoreConfig& store = config_.store;
    Limits& limits = config_.limits;
    const YamlFields::Table table{
        {"data", Path(config_.data)},
        {"listen", Address(config_.listen)},
        {"sflow", Address(config_.sflow)},
        {"ipfix", Address(config_.ipfix)},
        {"otlp_grpc", Address(config_.otlp_grpc)},
        {"external_url", Url(config_.external_url)},
        {"tls", Tls(config_.tls)},
        {"tokens", Map({{"ingest_file", Secrets(config_.tokens.ingest)},
                        {"read_file", Secrets(config_.tokens.read)},
                        {"admin_file", Secrets(config_.tokens.admin)},
                        {"host_secret_file", Secrets(config_.tokens.host_secrets)}})},
        {"no_tokens", Flag(config_.no_tokens)},
        {"plain_text", Flag(config_.plain_text)},
        {"host_logs", Texts(config_.host_logs)},
        {"flow_exporters", Each([this](const Node& node) {
           config_.flow_exporters.push_back(Checked(node, ParseAddressRange(Scalar(node))));
         })},
        {"store", Map({{"full_resolution", Length(store.full_resolution)},
                       {"retention", Length(store.retention)},
                       {"rollup_interval", Length(store.rollup_interval)},
                       {"disk_cap", Amount(store.disk_cap)},
                       {"fsync", Flag(store.fsync)}})},
        {"cluster", ClusterFields(*this, config_.cluster)},
        {"cold", ColdFields(*this, config_.cold)},
        {"limits", Map({{"body", Amount(limits.body)},
                        {"unpacked_body", Amount(limits.unpacked_body)},
                        {"upload", Amount(limits.upload)},
                        {"unpacked_upload", Amount(limits.unpacked_upload)},
                        {"series", Amount(limits.series)},
                        {"devices", Amount(limits.devices)},
                        {"flows", Amount(limits.flows)},
                        {"flow_exporters", Amount(limits.flow_exporters)},
                        {"connections", Amount(limits.connections)}})},
        {"scrape", Each([this](const Node& node) { ReadScrapeJob(node); })},
        {"prometheus", [this](const Node& node) { ReadWatchedServer(node); }},
        {"alertmanagers", Receivers(ReceiverKind::kAlertmanager)},
        {"webhooks", Receivers(ReceiverKind::kWebhook)},
        {"pod_verdicts", Flag(config_.pod_verdicts)},
        {"alert_on_warnings", Flag(config_.alert_on_warnings)},
        {"alert_on_unexplained", Flag(config_.alert_on_unexplained)},
        {"resolve_after", Length(config_.resolve_after)},
        {"expected_hosts",
         [this](const Node& node) { config_.expected_hosts = Checked(node, ExpandHostList(Scalar(node))); }},
        {"slos", Slos(config_.slos)},
        {"traces", Map({{"keep", Share(config_.traces.keep)},
                        {"wait", Length(config_.traces.wait)},
                        {"ci_wait", Length(config_.traces.ci_wait)}})},
        {"forward", [this](const Node& node) { ReadClient(node, config_.forward); }},
        {"export", Each([this](const Node& node) { ReadClient(node, config_.exports.emplace_back()); })},
        {"cardinality", CardinalityFields(*this, config_.cardinality)},
        {"remediation", RemediationFields(*this, config_.remediation)},
        {"prices", PriceList(config_.prices)},
        {"forget_after", Length(config_.forget_after)},
        {"timezone",
         [this](const Node& node) { Checked(node, TimeZone::Named(config_.timezone = Scalar(node))); }},
        {"aliases", [this](const Node& node) { ReadAliases(node); }},
        {"pfc_requests_are_sent", Flag(config_.pfc_requests_are_sent)}};
    const auto whole = [&](const Node& node) {
      Map(table)(node);
      if (config_.cluster && config_.cold == ColdConfig())
        Fail(node["cluster"], "expected `cold` too, where the servers keep the files that they share");
    };
    TRY(Parse(text, whole));
    return config_;
  }

 private:
  Reader Slos(SloSettings& slos) {
    // A run records its longest stretch above each twentieth.
    const auto twentieths = [this, &slos](const Node& node) {
      Share(slos.nvlink_share)(node);
      const double steps = 20 * slos.nvlink_share;
      if (steps < 1 || steps > 19 || std::abs(steps - std::round(steps)) > 1e-6)
        Fail(node, "expected a multiple of 0.05, from 0.05 to 0.95");
    };
    return Map(
        {{"window", Length(slos.window)},
         {"nvlink_saturation", Map({{"above", twentieths},
                                    {"for", Length(slos.nvlink_for)},
                                    {"budget", Share(slos.nvlink_budget)}})},
         {"gpu_stalls", Map({{"loss", Share(slos.utilisation_loss)}, {"budget", Share(slos.stall_budget)}})},
         {"read_latency", Map({{"p99", Length(slos.read_p99)}, {"budget", Share(slos.read_budget)}})}});
  }

  YamlFields::Reader Receivers(ReceiverKind kind) {
    return Each([this, kind](const Node& node) {
      Receiver receiver{.kind = kind};
      ReadClient(node, receiver.http,
                 {{"owners", Texts(receiver.owners)}, {"causes", Texts(receiver.causes)}});
      if (kind == ReceiverKind::kAlertmanager && receiver.http.url.contains('?'))
        Fail(node, "expected a url without a query");
      config_.receivers.push_back(std::move(receiver));
    });
  }

  void ReadWatchedServer(const Node& node) {
    WatchedServer& watched = config_.prometheus;
    YamlFields::Table table = ClientFields(watched.http);
    watched.http.timeout = WatchedServer().http.timeout;
    table.insert(table.end(), {{"url", Url(watched.http.url)},
                               {"headers", Headers(watched.http)},
                               {"interval", Length(watched.interval)},
                               {"delay", Length(watched.delay)},
                               {"slurm", Flag(watched.slurm)},
                               {"kubeconfig", Path(watched.kubeconfig)}});
    ReadMap(node, table);
  }

  void ReadParams(const Node& node, ScrapeJob& job) {
    if (!node.IsMap()) {
      Fail(node, "expected names, each with a list of values");
      return;
    }
    for (const auto& param : node)
      Each([&](const Node& value) { job.params.emplace_back(Scalar(param.first), Scalar(value)); })(
          param.second);
  }

  void ReadScrapeJob(const Node& node) {
    ScrapeJob job;
    YamlFields::Table table = ClientFields(job.http);
    table.insert(table.end(), {{"job", Text(job.name)},
                               {"targets", Targets(*this, job.targets)},
                               {"files", Each([&](const Node& file) { job.files.push_back(PathAt(file)); })},
                               {"labels", Pairs(job.labels)},
                               {"scheme", Text(job.scheme)},
                               {"path", Text(job.path)},
                               {"params", [&](const Node& params) { ReadParams(params, job); }},
                               {"honor_labels", Flag(job.honor_labels)},
                               {"interval", Length(job.interval)}});
    ReadMap(node, table);
    // Its series are of many hosts.
    if (job.path.ends_with("/federate") && !node["honor_labels"]) job.honor_labels = true;
    if (job.name.empty() || (job.targets.empty() && job.files.empty()))
      Fail(node, "expected a job, and targets or files");
    if (job.scheme != "http" && job.scheme != "https") Fail(node, "expected a scheme of http or https");
    if (!job.path.starts_with('/')) Fail(node, "expected a path that starts with /");
    if (std::ranges::count(config_.scrape, job.name, &ScrapeJob::name) > 0)
      Fail(node, "another job has this name");
    config_.scrape.push_back(std::move(job));
  }

  void ReadAliases(const Node& node) {
    std::map<std::string, std::string> aliases;
    Pairs(aliases)(node);
    for (const auto& [own, known] : aliases) {
      if (!FindExportedMetric(known))
        Fail(node[own], fmt::format("{} is not a metric that `walkdown reference` lists", Excerpt(known)));
    }
    config_.aliases.insert(aliases.begin(), aliases.end());
  }

  ServerConfig config_;
};

}  // namespace

bool Receiver::Takes(std::string_view owner, std::string_view cause) const {
  const auto fits = [&](std::string_view pattern) {
    return pattern.ends_with('*') ? cause.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : cause == pattern;
  };
  return (owners.empty() || std::ranges::count(owners, owner) > 0) &&
         (causes.empty() || std::ranges::any_of(causes, fits));
}

Result<ServerConfig> ReadServerConfig(const std::string& path, const FileReader& read) {
  TRY_ASSIGN(const std::string text, read(path));
  return ConfigReader(path, read).ReadAll(text);
}

Result<void> CheckExposure(const ServerConfig& config) {
  if (config.cluster && config.cluster->advertise.empty() &&
      (config.listen.ip == "0.0.0.0" || config.listen.ip == "::"))
    return Failure(ErrorKind::kUsage,
                   "the other servers need one address to reach this one at: give --advertise",
                   ToString(config.listen));
  for (const ListenAddress& address : {config.listen, config.otlp_grpc.value_or(config.listen)}) {
    if (address.IsLoopback()) continue;
    if (config.tokens.empty() && !config.no_tokens)
      return Failure(ErrorKind::kUsage,
                     "anyone who can reach this address could read and write: give `tokens` in the "
                     "configuration, or --no-tokens",
                     ToString(address));
    if (!config.tls && !config.plain_text)
      return Failure(ErrorKind::kUsage,
                     "tokens and logs would cross the network in clear: give `tls` in the configuration, or "
                     "--plain-text",
                     ToString(address));
  }
  return {};
}

std::vector<std::string> KeepWhatNeedsRestart(ServerConfig& config, const ServerConfig& running) {
  std::vector<std::string> fixed;
  const auto keep = [&](const char* name, auto& wanted, const auto& current) {
    if (std::exchange(wanted, current) != current) fixed.emplace_back(name);
  };
  keep("data", config.data, running.data);
  keep("listen", config.listen, running.listen);
  keep("sflow", config.sflow, running.sflow);
  keep("ipfix", config.ipfix, running.ipfix);
  keep("otlp_grpc", config.otlp_grpc, running.otlp_grpc);
  keep("remediation.scheduler", config.remediation.scheduler, running.remediation.scheduler);
  keep("prometheus", config.prometheus, running.prometheus);
  keep("export", config.exports, running.exports);
  keep("cardinality", config.cardinality, running.cardinality);
  keep("cluster", config.cluster, running.cluster);
  keep("cold", config.cold, running.cold);
  keep("pod_verdicts", config.pod_verdicts, running.pod_verdicts);
  keep("store.fsync", config.store.fsync, running.store.fsync);
  keep("limits.devices", config.limits.devices, running.limits.devices);
  keep("limits.connections", config.limits.connections, running.limits.connections);
  if (config.tls.has_value() != running.tls.has_value()) {
    fixed.emplace_back("tls");
    config.tls = running.tls;
  }
  return fixed;
}

Result<std::vector<TargetGroup>> ReadTargetGroups(const std::string& path, const FileReader& read) {
  TRY_ASSIGN(const std::string text, read(path));
  // A file that is being rewritten in place is empty for a moment.
  if (Trim(text).empty())
    return Failure(ErrorKind::kMalformed, "the file is empty; write [] for no targets", path);
  YamlFields yaml(path);
  std::vector<TargetGroup> groups;
  TRY(yaml.Parse(text, yaml.Each([&](const Node& node) {
    TargetGroup& group = groups.emplace_back();
    yaml.ReadMap(node, {{"targets", Targets(yaml, group.targets)}, {"labels", yaml.Pairs(group.labels)}});
  })));
  return groups;
}

}  // namespace walkdown::inline config
