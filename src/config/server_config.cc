#include "config/server_config.h"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include "base/host_list.h"
#include "base/text.h"
#include "config/cardinality_fields.h"
#include "config/descriptions.h"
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
    TRY(Parse(text, [this](const Node& node) { ReadWhole(node); }));
    return config_;
  }

  void ReadWhole(const Node& whole) {
    StoreConfig& store = config_.store;
    Limits& limits = config_.limits;
    const YamlFields::Table table{
        {"data", Path(config_.data), "The folder of [the store](../store.md). A change needs a restart"},
        {"listen", Address(config_.listen), "The address of HTTP. A change needs a restart"},
        {"sflow", Address(config_.sflow),
         "A UDP address. It takes sFlow, IPFIX and NetFlow. A change needs a restart"},
        {"ipfix", Address(config_.ipfix), "A second such address. A change needs a restart"},
        {"otlp_grpc", Address(config_.otlp_grpc), "The address of OTLP over gRPC. A change needs a restart"},
        {"external_url", Url(config_.external_url),
         "The address in links, and the name that a proxy may send as Host. By default it is the bound "
         "address"},
        {"tls", Tls(config_.tls),
         "The PEM files for HTTP and gRPC. SIGHUP renews the certificate of HTTP only"},
        {"tokens",
         Map({{"ingest_file", Secrets(config_.tokens.ingest)},
              {"read_file", Secrets(config_.tokens.read)},
              {"admin_file", Secrets(config_.tokens.admin)},
              {"host_secret_file", Secrets(config_.tokens.host_secrets)}}),
         "Files of [tokens](../trust.md#tokens). Each line is one token of 16 characters or more"},
        {"no_tokens", Flag(config_.no_tokens), "Lets anyone who can connect read and write"},
        {"plain_text", Flag(config_.plain_text), "Allows listening beyond loopback without `tls`"},
        {"host_logs", Texts(config_.host_logs),
         "Patterns of paths, such as `/srv/remote/*/kern`, of more [logs that only hosts "
         "write](../trust.md#a-hosts-own-log)"},
        {"flow_exporters", Each([this](const Node& node) {
           config_.flow_exporters.push_back(Checked(node, ParseAddressRange(Scalar(node))));
         }),
         "Addresses and ranges, such as `10.0.0.0/24`, whose sFlow and IPFIX are believed"},
        {"store",
         Map({{"full_resolution", Length(store.full_resolution),
               "Older samples are rolled up, and older steps, collectives, flows, logs and spans are "
               "dropped"},
              {"retention", Length(store.retention),
               "How long rollups, events, old wiring, jobs and resolved incidents are kept"},
              {"rollup_interval", Length(store.rollup_interval), "The time that one rolled-up sample covers"},
              {"disk_cap", Amount(store.disk_cap), "The largest size of the data folder"},
              {"fsync", Flag(store.fsync),
               "Without it, an acknowledged write survives `kill -9`, but a power cut may lose it or damage "
               "the files. A change needs a restart"}}),
         "[How long data is kept](../store.md#retention)"},
        {"cluster", ClusterFields(*this, config_.cluster),
         "[The stores that several servers share](../cluster.md). A change needs a restart"},
        {"cold", ColdFields(*this, config_.cold),
         "[Where aged data goes](../cluster.md#cold-storage). A change needs a restart"},
        {"limits",
         Map({{"body", Amount(limits.body), "A larger request gets 413"},
              {"unpacked_body", Amount(limits.unpacked_body),
               "So does one that unpacks to more. OTLP JSON may unpack only to `body`"},
              {"upload", Amount(limits.upload), "A larger upload gets 413"},
              {"unpacked_upload", Amount(limits.unpacked_upload), "So does one that unpacks to more"},
              {"series", Amount(limits.series), "Beyond this many, new series are refused"},
              {"devices", Amount(limits.devices),
               "Beyond this many, new devices are refused. An address counts as a device, and one that is "
               "silent for `forget_after` does not. A change needs a restart"},
              {"flows", Amount(limits.flows),
               "The flows of each 30 s, of which one exporter may have an eighth. Beyond that, a sample "
               "counts only towards its port"},
              {"flow_exporters", Amount(limits.flow_exporters),
               "A further exporter's datagrams are counted and not read"},
              {"connections", Amount(limits.connections),
               "A further connection gets 503. A change needs a restart"}}),
         "Bounds on what is sent. [Other limits](limits.md) are fixed"},
        {"scrape", Each([this](const Node& node) { ReadScrapeJob(node); }), "Exporters to scrape"},
        {"prometheus", [this](const Node& node) { ReadWatchedServer(node); },
         "[A metrics server to watch](../serve.md#watching-a-prometheus). A change needs a restart"},
        {"alertmanagers", Receivers(ReceiverKind::kAlertmanager),
         "Alertmanagers that get [alerts](../incidents.md#alerts)"},
        {"webhooks", Receivers(ReceiverKind::kWebhook), "Webhooks that get alerts"},
        {"pod_verdicts", Flag(config_.pod_verdicts),
         "Gives a failed pod's workload [its verdict](../kubernetes.md#verdicts-on-workloads). A change "
         "needs a restart"},
        {"alert_on_warnings", Flag(config_.alert_on_warnings), "Also sends faults that hurt no work"},
        {"alert_on_unexplained", Flag(config_.alert_on_unexplained),
         "Also sends jobs that died or slowed with no cause found"},
        {"resolve_after", Length(config_.resolve_after),
         "How long a cause must have been gone before its incident resolves"},
        {"expected_hosts",
         [this](const Node& node) { config_.expected_hosts = Checked(node, ExpandHostList(Scalar(node))); },
         "A host list. Coverage counts these hosts, whether or not they have reported"},
        {"slos", Slos(config_.slos),
         "[Objectives for test runs](../test-fleets.md#finding-a-run-and-slos). Each `budget` is the share "
         "of runs that may miss its objective"},
        {"traces",
         Map({{"keep", Share(config_.traces.keep),
               "The share of uneventful traces. Every server chooses the same ids"},
              {"wait", Length(config_.traces.wait), "How long after a trace's last span the server decides"},
              {"ci_wait", Length(config_.traces.ci_wait),
               "The same, for a CI job's trace that no posted run has claimed"}}),
         "[Which traces are kept](../test-fleets.md#traces-and-logs)"},
        {"forward", [this](const Node& node) { ReadClient(node, config_.forward); },
         "An OTLP/HTTP receiver for the kept traces and all logs"},
        {"export", Each([this](const Node& node) { ReadClient(node, config_.exports.emplace_back()); }),
         "[Remote-write destinations](../cardinality.md#in-the-server) for what the server takes in. A "
         "change needs a restart"},
        {"cardinality", CardinalityFields(*this, config_.cardinality),
         "[Reduces what is exported](../cardinality.md). Each further key replaces the preset's. A change "
         "needs a restart"},
        {"remediation", RemediationFields(*this, config_.remediation),
         "[Repairing nodes](../remediation.md)"},
        {"prices", PriceList(config_.prices), "For the cost of idle GPUs"},
        {"forget_after", Length(config_.forget_after),
         "After this silence a host stops counting, in coverage and towards `limits.devices`. It is deleted "
         "after `store.retention`"},
        {"timezone",
         [this](const Node& node) { Checked(node, TimeZone::Named(config_.timezone = Scalar(node))); },
         "The zone of times that name none. By default it is UTC"},
        {"aliases", [this](const Node& node) { ReadAliases(node); },
         "A site's metric names, each mapped to one in [the catalogue](catalogue.md#signals)"},
        {"pfc_requests_are_sent", Flag(config_.pfc_requests_are_sent),
         "hsflowd counts received PFC frames as requests, and the IEEE MIB counts sent ones. Set this for "
         "the latter"}};
    ReadMap(whole, table);
    if (config_.cluster && config_.cold == ColdConfig())
      Fail(whole["cluster"], "expected `cold` too, where the servers keep the files that they share");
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
        {{"window", Length(slos.window), "The runs of this time count"},
         {"nvlink_saturation",
          Map({{"above", twentieths},
               {"for", Length(slos.nvlink_for)},
               {"budget", Share(slos.nvlink_budget)}}),
          "A run misses it when an NVLink is used `above` this share, a multiple of 0.05, `for` this long"},
         {"gpu_stalls", Map({{"loss", Share(slos.utilisation_loss)}, {"budget", Share(slos.stall_budget)}}),
          "A run misses it when its GPUs lose this share of their utilisation"},
         {"read_latency", Map({{"p99", Length(slos.read_p99)}, {"budget", Share(slos.read_budget)}}),
          "A run misses it when its host's reads are slower than `p99`"}});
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
    table.insert(table.end(),
                 {{"url", Url(watched.http.url)},
                  {"headers", Headers(watched.http)},
                  {"interval", Length(watched.interval), "The time between polls"},
                  {"delay", Length(watched.delay),
                   "How far each poll goes back. A sample that shows later than this is missed"},
                  {"slurm", Flag(watched.slurm), "Learns jobs from Slurm, where `squeue` is installed"},
                  {"kubeconfig", Path(watched.kubeconfig), "Learns jobs from this Kubernetes cluster"}});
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
    table.insert(table.end(),
                 {{"job", Text(job.name), "The job's name"},
                  {"targets", Targets(*this, job.targets), "Such as `node01:9400`"},
                  {"files", Each([&](const Node& file) { job.files.push_back(PathAt(file)); }),
                   "Files of targets in Prometheus's file_sd format, which are read every five seconds"},
                  {"labels", Pairs(job.labels), "Labels for every target"},
                  {"scheme", Text(job.scheme)},
                  {"path", Text(job.path)},
                  {"params", [&](const Node& params) { ReadParams(params, job); },
                   "Query parameters, each with a list of values"},
                  {"honor_labels", Flag(job.honor_labels),
                   "A series' own label wins over the target's. It is on by default for `/federate`"},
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

KeyDescription DescribeServerConfig() {
  const FileReader no_files = [](const std::string&) -> Result<std::string> { return ""; };
  ConfigReader reader("", no_files);
  return reader.Describe([&](const Node& node) { reader.ReadWhole(node); });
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
