#include "config/agent_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "config/cardinality_fields.h"
#include "config/descriptions.h"
#include "config/service_fields.h"
#include "model/observations/node_facts.h"

namespace walkdown::inline config {
namespace {

using Node = YAML::Node;

constexpr auto kProtocols =
    std::to_array<std::string_view>({"walkdown", "remote_write", "otlp_http", "otlp_grpc"});

class AgentConfigReader : public ServiceFields {
 public:
  AgentConfigReader(const std::string& path, const FileReader& read) : ServiceFields(path, read) {}

  Result<AgentConfig> ReadAll(const std::string& text, const std::vector<std::string>& names) {
    TRY(Parse(text, Whole(names)));
    return config_;
  }

  Reader Whole(const std::vector<std::string>& names) {
    Table collectors;
    for (const std::string& name : names)
      collectors.emplace_back(
          name, [this, name](const Node& node) { ReadCollector(node, config_.collectors[name]); });
    const Table table{
        {"hostname", Text(config_.hostname),
         "This host's name. By default it is the kernel's, without its domain"},
        {"role",
         [this](const Node& node) {
           config_.is_switch = Choice(node, std::array<std::string_view, 2>{"host", "switch"}) == 1;
         },
         "`host` or `switch`. SONiC and Cumulus Linux are detected as switches"},
        {"root", Path(config_.root),
         "The folder that holds `proc`, `sys`, `dev`, `etc` and `var`. It does not apply to netlink, eBPF or "
         "commands"},
        {"state", Path(config_.state),
         "The folder of the spool, by default `walkdown-spool`. It is made only when there is a destination"},
        {"listen", Address(config_.listen), "The address of `/metrics`, `/healthz` and `/route`"},
        {"external_url", Url(config_.external_url),
         "The address at which others reach the agent, if that is not the bound one"},
        {"tls", Tls(config_.tls), "The PEM files with which the agent serves HTTPS"},
        {"plain_text", Flag(config_.plain_text), "Allows a token beyond loopback without `tls`"},
        {"read_token_file", Secrets(config_.tokens),
         "Tokens, one on each line. A request then needs one, except for the status of `/healthz`"},
        {"receive",
         Map({{"otlp_http", Loopback(config_.otlp_http)},
              {"otlp_grpc", Loopback(config_.otlp_grpc)},
              {"remote_write", Loopback(config_.remote_write)},
              {"remote_write_token_file", Secrets(config_.write_tokens)}}),
         "Loopback addresses at which the agent takes data from its host's programs, to [relay "
         "it](../agent.md#relaying)"},
        {"interval", Length(config_.interval), "The time between samples while the host works"},
        {"idle_interval", Length(config_.idle_interval), "The time between samples while it is idle"},
        {"push_interval", Length(config_.push_interval), "How often samples are packed for the destinations"},
        {"grace", Length(config_.grace), "How long the agent goes on sending after SIGTERM"},
        {"spool_cap", Amount(config_.spool_cap), "The largest size of the spool"},
        {"push", Each([this](const Node& node) { ReadDestination(node); }),
         "The destinations. `protocol` is `walkdown` (the default), `remote_write`, `otlp_http` or "
         "`otlp_grpc`"},
        {"cardinality", CardinalityFields(*this, config_.cardinality),
         "Reduces the series and samples that are exported. It has the same keys as [the "
         "server's](#the-server)"},
        {"collectors", Map(collectors),
         "Gives each [collector](collectors.md) `false`, or a map of `enabled`, `deadline` and "
         "`interval`"},
        {"commands", [this](const Node& node) { ReadCommands(node); },
         "What to run in place of a program, such as `lldpctl: [docker, exec, lldp, lldpctl]`"},
        {"environment", [this](const Node& node) { ReadEnvironment(node); },
         "More variables of a job's processes, each with the [label](metrics.md#the-agents-labels) that it "
         "gives"},
        {"interfaces", Texts(config_.interfaces),
         "Patterns of the network interfaces to read. By default, those with hardware behind them are read"},
        {"disks", Texts(config_.disks),
         "Patterns of the disks to read. By default, all but loop, ram and zram devices are read"},
        {"nflog_group",
         [this](const Node& node) {
           const int group = ParseInt(Scalar(node)).value_or(-1);
           config_.nflog_group = static_cast<std::uint16_t>(group);
           if (config_.nflog_group != group) Fail(node, "expected a number from 0 to 65535");
         },
         "On a switch, the NFLOG group to which its filter logs the packets that it drops"},
        {"logs", Each([this](const Node& node) { config_.logs.push_back(PathAt(node)); }),
         "Patterns of jobs' logs to follow"},
        {"flows", Each([this](const Node& node) { ReadFlow(node); }),
         "Flows whose route through this device is exported. Each has `src` and `dst`, and may have `iif`, "
         "`proto`, `sport` and `dport`"},
        {"inference",
         Each([this](const Node& node) { ReadEndpoint(node, config_.inference.emplace_back()); }),
         "The addresses of this host's inference servers"},
        {"dcgm_exporter", [this](const Node& node) { ReadEndpoint(node, config_.dcgm_exporter.emplace()); },
         "The address of an exporter on this host, which is then read in place of NVML"},
        {"profiles",
         Map({{"enabled", Flag(config_.profiles.enabled), "Whether the agent takes them"},
              {"length", Length(config_.profiles.length), "How long one lasts"},
              {"every", Length(config_.profiles.every), "The shortest time between two on this host"},
              {"command", Texts(config_.profiles.command),
               "An outside profiler to run in place of perf events, as an argument list"}}),
         "[Profiles](../test-fleets.md#profiles) of jobs that have an incident"},
        {"clock_limit", Length(config_.clock_limit),
         "The largest offset at which the host's clock counts as synchronised"},
        {"peak_tflops", Positive(config_.peak_tflops),
         "One GPU's peak, which gives the MFU of a trainer that prints only TFLOP/s"},
        {"prices", PriceList(config_.prices), "For [what GPUs cost](metrics.md#the-cost-of-gpus)"}};
    return Map(table);
  }

 private:
  Reader Loopback(std::optional<ListenAddress>& into) {
    return [this, &into](const Node& node) {
      Address(into)(node);
      if (!into->IsLoopback()) Fail(node, "expected a loopback address: it is for this host's processes");
    };
  }

  void ReadCollector(const Node& node, CollectorSettings& settings) {
    const auto enabled = [&](const Node& value) { Flag(settings.enabled.emplace())(value); };
    if (node.IsScalar()) {
      enabled(node);
      return;
    }
    ReadMap(node, {{"enabled", enabled},
                   {"deadline", [&](const Node& value) { Length(settings.deadline.emplace())(value); }},
                   {"interval", [&](const Node& value) { Length(settings.interval.emplace())(value); }}});
  }

  // A URL alone, or a map that has one.
  void ReadEndpoint(const Node& node, HttpSettings& http, Table more = {}) {
    std::ranges::move(ClientFields(http), std::back_inserter(more));
    more.emplace_back("url", Url(http.url));
    more.emplace_back("headers", Headers(http));
    node.IsScalar() ? Url(http.url)(node) : ReadMap(node, more);
    if (http.url.empty()) Fail(node, "expected a url");
    Checked(node, MakeHttpClient(http));
  }

  void ReadDestination(const Node& node) {
    Destination& to = config_.push.emplace_back();
    ReadEndpoint(node, to.http, {{"protocol", [&](const Node& value) {
                                    to.protocol = static_cast<Protocol>(Choice(value, kProtocols));
                                  }}});
  }

  void ReadCommands(const Node& node) {
    Table table;
    for (const char* const program : {"amd-smi", "hl-smi", "ethtool", "rdma", "lldpctl", "chronyc", "pmc",
                                      "show", "nv", "what-just-happened"}) {
      table.emplace_back(program, [this, program](const Node& value) {
        Texts(config_.commands[program])(value);
        if (config_.commands[program].empty()) Fail(value, "expected a program and its first arguments");
      });
    }
    ReadMap(node, table);
  }

  void ReadEnvironment(const Node& node) {
    std::vector<std::string_view> labels;
    for (const ContextKey& key : ContextKeys()) labels.push_back(key.label);
    Pairs(config_.environment)(node);
    for (const auto& [variable, label] : config_.environment) Choice(node[variable], labels);
  }

  void ReadFlow(const Node& node) {
    std::map<std::string, std::string> fields;
    Pairs(fields)(node);
    config_.flows.push_back(Checked(node, ParseFlowQuestion(fields)));
  }

  AgentConfig config_;
};

}  // namespace

std::string_view ToString(Protocol protocol) { return kProtocols.at(static_cast<std::size_t>(protocol)); }

Result<FlowQuestion> ParseFlowQuestion(const std::map<std::string, std::string>& fields) {
  FlowQuestion flow;
  for (const auto& [name, value] : fields) {
    const int port = ParseInt(value).value_or(-1);
    if ((name == "src" || name == "dst") &&
        ParseListenAddress(value.contains(':') ? "[" + value + "]:0" : value + ":0")) {
      (name == "src" ? flow.source : flow.destination) = value;
    } else if ((name == "sport" || name == "dport") && port >= 0 && port <= 65535) {
      (name == "sport" ? flow.source_port : flow.destination_port) = static_cast<std::uint16_t>(port);
    } else if (name == "proto" && (value == "tcp" || value == "udp")) {
      flow.tcp = value == "tcp";
    } else if (name == "iif") {
      flow.ingress = value;
    } else {
      return Failure(
          ErrorKind::kUsage,
          fmt::format(
              R"(expected addresses for src and dst, ports for sport and dport, tcp or udp for proto, or iif; found {} "{}")",
              Excerpt(name), Excerpt(value)));
    }
  }
  if (flow.source.empty() || flow.destination.empty() ||
      flow.source.contains(':') != flow.destination.contains(':'))
    return Failure(ErrorKind::kUsage, "expected src and dst, both IPv4 or both IPv6");
  return flow;
}

KeyDescription DescribeAgentConfig(const std::vector<std::string>& collectors) {
  const FileReader no_files = [](const std::string&) -> Result<std::string> { return ""; };
  AgentConfigReader reader("", no_files);
  return reader.Describe(reader.Whole(collectors));
}

Result<AgentConfig> ReadAgentConfig(const std::string& path, const FileReader& read,
                                    const std::vector<std::string>& collectors) {
  TRY_ASSIGN(const std::string text, read(path));
  return AgentConfigReader(path, read).ReadAll(text, collectors);
}

}  // namespace walkdown::inline config
