#pragma once

// What `walkdown agent` can be told. agent_config.cc describes each key.
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/cardinality.h"
#include "config/file_reader.h"
#include "config/prices.h"
#include "config/run_settings.h"
#include "net/address.h"
#include "net/http_client.h"
#include "net/http_server.h"

namespace walkdown::inline config {

enum class Protocol : std::uint8_t { kWalkdown, kRemoteWrite, kOtlpHttp, kOtlpGrpc };

std::string_view ToString(Protocol protocol);

struct Destination {
  Protocol protocol{};
  HttpSettings http;
};

struct CollectorSettings {
  std::optional<bool> enabled;
  std::optional<Duration> deadline;
  std::optional<Duration> interval;
};

// The packets whose way through this device is asked for.
struct FlowQuestion {
  std::string source;
  std::string destination;
  std::string ingress;  // The interface on which they arrive. Empty when they start here.
  bool tcp = false;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 4791;
};

// From `src`, `dst`, `iif`, `proto`, `sport` and `dport`, which are the words of `ip route get`.
Result<FlowQuestion> ParseFlowQuestion(const std::map<std::string, std::string>& fields);

struct AgentConfig {
  std::string hostname;
  std::string root = "/";
  std::string state;
  std::optional<bool> is_switch;
  ListenAddress listen{"127.0.0.1", 9477};
  std::string external_url;
  std::optional<TlsFiles> tls;
  bool plain_text = false;
  std::vector<std::string> tokens;
  std::optional<ListenAddress> otlp_http;
  std::optional<ListenAddress> otlp_grpc;
  std::optional<ListenAddress> remote_write;
  std::vector<std::string> write_tokens;

  Duration interval = 1s;
  Duration idle_interval = 30s;
  Duration push_interval = 5s;
  Duration grace = 20s;
  std::uint64_t spool_cap = std::uint64_t{512} << 20U;
  std::vector<Destination> push;
  Cardinality cardinality;

  std::map<std::string, CollectorSettings, std::less<>> collectors;
  std::map<std::string, std::vector<std::string>> commands;  // What to run in place of a program.
  std::map<std::string, std::string> environment;            // More variables, and the label that each gives.
  std::vector<std::string> interfaces;                       // Patterns.
  std::vector<std::string> disks;                            // Patterns.
  std::optional<std::uint16_t> nflog_group;
  std::vector<std::string> logs;  // Patterns.
  std::vector<FlowQuestion> flows;
  std::vector<HttpSettings> inference;
  std::optional<HttpSettings> dcgm_exporter;
  Duration clock_limit = 10ms;
  std::optional<double> peak_tflops;
  Prices prices;
  ProfileSettings profiles;
};

// `collectors` are the names that there are. An error has the line.
Result<AgentConfig> ReadAgentConfig(const std::string& path, const FileReader& read,
                                    const std::vector<std::string>& collectors);

}  // namespace walkdown::inline config
