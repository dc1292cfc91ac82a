#include "config/server_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "config/yaml_fields.h"
#include "model/exported_metric.h"

namespace walkdown {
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

class ConfigReader {
 public:
  ConfigReader(const std::string& path, const FileReader& read)
      : yaml_(path), folder_(path.substr(0, path.rfind('/') + 1)), read_(read) {}

  Result<ServerConfig> Read(const std::string& text) {
    StoreConfig& store = config_.store;
    Limits& limits = config_.limits;
    const YamlFields::Table table{
        {"data", Path(config_.data)},
        {"listen", Address(config_.listen)},
        {"sflow", Address(config_.sflow)},
        {"ipfix", Address(config_.ipfix)},
        {"otlp_grpc", Address(config_.otlp_grpc)},
        {"external_url", Url(config_.external_url)},
        {"tls", [this](const Node& node) { ReadTls(node); }},
        {"tokens", yaml_.Map({{"ingest_file", Secrets(config_.tokens.ingest)},
                              {"read_file", Secrets(config_.tokens.read)},
                              {"admin_file", Secrets(config_.tokens.admin)}})},
        {"no_tokens", yaml_.Flag(config_.no_tokens)},
        {"store", yaml_.Map({{"full_resolution", yaml_.Length(store.full_resolution)},
                             {"retention", yaml_.Length(store.retention)},
                             {"rollup_interval", yaml_.Length(store.rollup_interval)},
                             {"disk_cap", yaml_.Amount(store.disk_cap)},
                             {"fsync", yaml_.Flag(store.fsync)}})},
        {"limits", yaml_.Map({{"body", yaml_.Amount(limits.body)},
                              {"unpacked_body", yaml_.Amount(limits.unpacked_body)},
                              {"upload", yaml_.Amount(limits.upload)},
                              {"unpacked_upload", yaml_.Amount(limits.unpacked_upload)},
                              {"series", yaml_.Amount(limits.series)},
                              {"devices", yaml_.Amount(limits.devices)},
                              {"flows", yaml_.Amount(limits.flows)},
                              {"flow_exporters", yaml_.Amount(limits.flow_exporters)},
                              {"connections", yaml_.Amount(limits.connections)}})},
        {"scrape", yaml_.Each([this](const Node& node) { ReadScrapeJob(node); })},
        {"alertmanagers", Receivers(ReceiverKind::kAlertmanager)},
        {"webhooks", Receivers(ReceiverKind::kWebhook)},
        {"alert_on_warnings", yaml_.Flag(config_.alert_on_warnings)},
        {"resolve_after", yaml_.Length(config_.resolve_after)},
        {"expected_hosts",
         [this](
             const Node&
                 node) { config_.expected_hosts = yaml_.Checked(node, ExpandHostList(yaml_.Scalar(node))); }},
        {"forget_after", yaml_.Length(config_.forget_after)},
        {"timezone",
         [this](const Node&
                    node) { yaml_.Checked(node, TimeZone::Named(config_.timezone = yaml_.Scalar(node))); }},
        {"aliases", [this](const Node& node) { ReadAliases(node); }},
        {"pfc_requests_are_sent", yaml_.Flag(config_.pfc_requests_are_sent)}};
    if (const Result<void> parsed = yaml_.Parse(text, yaml_.Map(table)); !parsed)
      return std::unexpected(parsed.error());
    return config_;
  }

 private:
  std::string PathAt(const Node& node) {
    const std::string path = yaml_.Scalar(node);
    return path.starts_with('/') ? path : folder_ + path;
  }

  YamlFields::Reader Path(std::string& into) {
    return [this, &into](const Node& node) { into = PathAt(node); };
  }

  YamlFields::Reader Address(auto& into) {
    return [this, &into](const Node& node) {
      into = yaml_.Checked(node, ParseListenAddress(yaml_.Scalar(node)));
    };
  }

  YamlFields::Reader Url(std::string& into) {
    return [this, &into](const Node& node) {
      into = yaml_.Scalar(node);
      if ((!into.starts_with("http://") && !into.starts_with("https://")) || HostIn(into).empty())
        yaml_.Fail(node, "expected a URL that starts with http:// or https://");
    };
  }

  // One on each line, so that a new token can stand beside the old one for a while.
  std::vector<std::string> SecretsAt(const Node& node) {
    const std::string text = yaml_.Checked(node, read_(PathAt(node)));
    const std::vector<std::string_view> words = Words(text);
    if (words.empty()) yaml_.Fail(node, PathAt(node) + " holds no token");
    return {words.begin(), words.end()};
  }

  YamlFields::Reader Secrets(std::vector<std::string>& into) {
    return [this, &into](const Node& node) {
      constexpr std::size_t kShortestToken = 16;
      into = SecretsAt(node);
      if (std::ranges::any_of(into, [](const std::string& token) { return token.size() < kShortestToken; }))
        yaml_.Fail(node,
                   fmt::format("{} holds a token of under {} characters", PathAt(node), kShortestToken));
    };
  }

  YamlFields::Table ClientFields(HttpSettings& http) {
    const auto bearer = [this, &http](const Node& node) {
      if (const std::vector<std::string> tokens = SecretsAt(node); !tokens.empty())
        http.headers.push_back("Authorization: Bearer " + tokens.front());
    };
    http.timeout = 10s;
    return {{"token_file", bearer}, {"ca_file", Path(http.ca_file)}, {"timeout", yaml_.Length(http.timeout)}};
  }

  YamlFields::Reader Receivers(ReceiverKind kind) {
    return yaml_.Each([this, kind](const Node& node) {
      Receiver receiver{.kind = kind};
      YamlFields::Table table = ClientFields(receiver.http);
      table.emplace_back("url", Url(receiver.http.url));
      yaml_.ReadMap(node, table);
      if (receiver.http.url.empty()) yaml_.Fail(node, "expected a url");
      if (kind == ReceiverKind::kAlertmanager && receiver.http.url.contains('?'))
        yaml_.Fail(node, "expected a url without a query");
      config_.receivers.push_back(std::move(receiver));
    });
  }

  void ReadTls(const Node& node) {
    TlsFiles& tls = config_.tls.emplace();
    yaml_.ReadMap(node, {{"certificate", Path(tls.certificate)}, {"key", Path(tls.key)}});
    if (tls.certificate.empty() || tls.key.empty()) yaml_.Fail(node, "expected both a certificate and a key");
  }

  void ReadScrapeJob(const Node& node) {
    ScrapeJob job;
    YamlFields::Table table = ClientFields(job.http);
    table.insert(table.end(),
                 {{"job", yaml_.Text(job.name)},
                  {"targets", Targets(yaml_, job.targets)},
                  {"files", yaml_.Each([&](const Node& file) { job.files.push_back(PathAt(file)); })},
                  {"labels", yaml_.Pairs(job.labels)},
                  {"scheme", yaml_.Text(job.scheme)},
                  {"path", yaml_.Text(job.path)},
                  {"interval", yaml_.Length(job.interval)}});
    yaml_.ReadMap(node, table);
    if (job.name.empty() || (job.targets.empty() && job.files.empty()))
      yaml_.Fail(node, "expected a job, and targets or files");
    if (job.scheme != "http" && job.scheme != "https") yaml_.Fail(node, "expected a scheme of http or https");
    if (!job.path.starts_with('/')) yaml_.Fail(node, "expected a path that starts with /");
    if (std::ranges::count(config_.scrape, job.name, &ScrapeJob::name) > 0)
      yaml_.Fail(node, "another job has this name");
    config_.scrape.push_back(std::move(job));
  }

  void ReadAliases(const Node& node) {
    std::map<std::string, std::string> aliases;
    yaml_.Pairs(aliases)(node);
    for (const auto& [own, known] : aliases) {
      if (!FindExportedMetric(known))
        yaml_.Fail(node[own],
                   fmt::format("{} is not a metric that `walkdown reference` lists", Excerpt(known)));
    }
    config_.aliases.insert(aliases.begin(), aliases.end());
  }

  YamlFields yaml_;
  std::string folder_;
  const FileReader& read_;
  ServerConfig config_;
};

}  // namespace

Result<ServerConfig> ReadServerConfig(const std::string& path, const FileReader& read) {
  const Result<std::string> text = read(path);
  if (!text) return std::unexpected(text.error());
  return ConfigReader(path, read).Read(*text);
}

Result<void> CheckExposure(const ServerConfig& config) {
  if (!config.tokens.empty() || config.no_tokens) return {};
  for (const ListenAddress& address : {config.listen, config.otlp_grpc.value_or(config.listen)}) {
    if (!address.IsLoopback())
      return Failure(ErrorKind::kUsage,
                     "anyone who can reach this address could read and write: give `tokens` in the "
                     "configuration, or --no-tokens",
                     ToString(address));
  }
  return {};
}

Result<std::vector<TargetGroup>> ReadTargetGroups(const std::string& path, const FileReader& read) {
  const Result<std::string> text = read(path);
  if (!text) return std::unexpected(text.error());
  // A file that is being rewritten in place is empty for a moment.
  if (Trim(*text).empty())
    return Failure(ErrorKind::kMalformed, "the file is empty; write [] for no targets", path);
  YamlFields yaml(path);
  std::vector<TargetGroup> groups;
  const Result<void> parsed = yaml.Parse(*text, yaml.Each([&](const Node& node) {
    TargetGroup& group = groups.emplace_back();
    yaml.ReadMap(node, {{"targets", Targets(yaml, group.targets)}, {"labels", yaml.Pairs(group.labels)}});
  }));
  if (!parsed) return std::unexpected(parsed.error());
  return groups;
}

}  // namespace walkdown
