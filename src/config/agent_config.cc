#include "config/agent_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "config/cardinality_fields.h"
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
    Table collectors;
    for (const std::string& name : names)
      collectors.emplace_back(
          name, [this, name](const Node& node) { ReadCollector(node, config_.collectors[name]); });
    const Table table{
        {"hostname", Text(config_.hostname)},
        {"role",
         [this](const Node& node) {
           config_.is_switch = Choice(node, std::array<std::string_view, 2>{"host", "switch"}) == 1;
         }},
        {"root", Path(config_.root)},
        {"state", Path(config_.state)},
        {"listen", Address(config_.listen)},
        {"external_url", Url(config_.external_url)},
        {"tls", Tls(config_.tls)},
        {"plain_text", Flag(config_.plain_text)},
        {"read_token_file", Secrets(config_.tokens)},
        {"receive", Map({{"otlp_http", Loopback(config_.otlp_http)},
                         {"otlp_grpc", Loopback(config_.otlp_grpc)},
                         {"remote_write", Loopback(config_.remote_write)},
                         {"remote_write_token_file", Secrets(config_.write_tokens)}})},
        {"interval", Length(config_.interval)},
        {"idle_interval", Length(config_.idle_interval)},
        {"push_interval", Length(config_.push_interval)},
        {"grace", Length(config_.grace)},
        {"spool_cap", Amount(config_.spool_cap)},
        {"push", Each([this](const Node& node) { ReadDestination(node); })},
        {"cardinality", CardinalityFields(*this, config_.cardinality)},
        {"collectors", Map(collectors)},
        {"commands", [this](const Node& node) { ReadCommands(node); }},
        {"environment", [this](const Node& node) { ReadEnvironment(node); }},
        {"interfaces", Texts(config_.interfaces)},
        {"disks", Texts(config_.disks)},
        {"nflog_group",
         [this](const Node& node) {
           const int group = ParseInt(Scalar(node)).value_or(-1);
           config_.nflog_group = static_cast<std::uint16_t>(group);
           if (config_.nflog_group != group) Fail(node, "expected a number from 0 to 65535");
         }},
        {"logs", Each([this](const Node& node) { config_.logs.push_back(PathAt(node)); })},
        {"flows", Each([this](const Node& node) { ReadFlow(node); })},
        {"inference",
         Each([this](const Node& node) { ReadEndpoint(node, config_.inference.emplace_back()); })},
        {"dcgm_exporter", [this](const Node& node) { ReadEndpoint(node, config_.dcgm_exporter.emplace()); }},
        {"profiles", Map({{"enabled", Flag(config_.profiles.enabled)},
                          {"length", Length(config_.profiles.length)},
                          {"every", Length(config_.profiles.every)},
                          {"command", Texts(config_.profiles.command)}})},
        {"clock_limit", Length(config_.clock_limit)},
        {"peak_tflops", Positive(config_.peak_tflops)},
        {"prices", PriceList(config_.prices)}};
    TRY(Parse(text, Map(table)));
    return config_;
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

Result<AgentConfig> ReadAgentConfig(const std::string& path, const FileReader& read,
                                    const std::vector<std::string>& collectors) {
  TRY_ASSIGN(const std::string text, read(path));
  return AgentConfigReader(path, read).ReadAll(text, collectors);
}

}  // namespace walkdown::inline config
