#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "config/cardinality.h"
#include "config/file_reader.h"
#include "config/prices.h"
#include "config/remediation_policy.h"
#include "config/run_settings.h"
#include "net/address_range.h"
#include "net/http_client.h"
#include "net/http_server.h"

// What `walkdown serve` can be told. server_config.cc describes each key.
namespace walkdown::inline config {

struct Tokens {
  std::vector<std::string> ingest;
  std::vector<std::string> read;
  std::vector<std::string> admin;
  std::vector<std::string> host_secrets;  // Each signs hosts' tokens.

  bool empty() const { return ingest.empty() && read.empty() && admin.empty() && host_secrets.empty(); }
};

struct StoreConfig {
  Duration full_resolution = std::chrono::days(7);
  Duration retention = std::chrono::days(400);
  Duration rollup_interval = 5min;
  std::uint64_t disk_cap = std::uint64_t{50} << 30U;
  bool fsync = true;
};

// The stores that several servers share.
struct ClusterConfig {
  std::string postgres;  // As libpq takes it.
  std::string name = "walkdown";
  std::string advertise;  // Where the other servers reach this one. By default, where it listens.
  Duration lease = 10s;
  HttpSettings write;
  HttpSettings query;
  HttpSettings peers{.timeout = 30s};  // Without a URL.

  bool operator==(const ClusterConfig&) const = default;
};

// At most one of the two is set.
struct ColdConfig {
  std::string folder;
  HttpSettings s3;

  bool operator==(const ColdConfig&) const = default;
};

struct Limits {
  std::uint64_t body = std::uint64_t{16} << 20U;
  std::uint64_t unpacked_body = std::uint64_t{64} << 20U;
  std::uint64_t upload = std::uint64_t{256} << 20U;
  std::uint64_t unpacked_upload = std::uint64_t{2} << 30U;
  std::uint64_t series = 4'000'000;
  std::uint64_t devices = 100'000;
  std::uint64_t flows = 300'000;
  std::uint64_t flow_exporters = 10'000;
  std::uint64_t connections = 4096;

  bool operator==(const Limits&) const = default;
};

struct ScrapeJob {
  std::string name;
  std::vector<std::string> targets;
  std::vector<std::string> files;  // In the format of Prometheus's file_sd.
  std::map<std::string, std::string> labels;
  std::string scheme = "http";
  std::string path = "/metrics";
  std::vector<std::pair<std::string, std::string>> params;
  bool honor_labels = false;  // A series' own label wins over the target's.
  Duration interval = 15s;
  HttpSettings http;  // Without a URL.
};

// A metrics server whose samples are read as they come.
struct WatchedServer {
  HttpSettings http{.timeout = 30s};  // With no URL, none is.
  Duration interval = 15s;
  Duration delay = 30s;    // How much later than another sample of the same time one may show.
  bool slurm = true;       // Its jobs are learned too, where squeue is installed.
  std::string kubeconfig;  // Likewise.

  bool operator==(const WatchedServer&) const = default;
};

enum class ReceiverKind : std::uint8_t { kAlertmanager, kWebhook };

struct Receiver {
  ReceiverKind kind{};
  HttpSettings http;
  // With either of these, it hears only of the incidents that are among them. A cause may end in a star.
  std::vector<std::string> owners;
  std::vector<std::string> causes;

  bool Takes(std::string_view owner, std::string_view cause) const;
};

struct ServerConfig {
  std::string data = "walkdown-data";
  ListenAddress listen{"127.0.0.1", 9476};
  std::optional<ListenAddress> sflow;
  std::optional<ListenAddress> ipfix;
  std::optional<ListenAddress> otlp_grpc;
  std::string external_url;
  std::optional<TlsFiles> tls;
  Tokens tokens;
  bool no_tokens = false;
  bool plain_text = false;
  std::vector<std::string> host_logs;  // Patterns of paths.
  std::vector<AddressRange> flow_exporters;
  StoreConfig store;
  std::optional<ClusterConfig> cluster;
  ColdConfig cold;
  Limits limits;
  std::vector<ScrapeJob> scrape;
  WatchedServer prometheus;
  std::vector<Receiver> receivers;
  bool pod_verdicts = false;
  bool alert_on_warnings = false;
  bool alert_on_unexplained = false;
  Duration resolve_after = 2min;
  std::vector<std::string> expected_hosts;
  Duration forget_after = std::chrono::days(7);
  std::string timezone;
  std::map<std::string, std::string, std::less<>> aliases;  // A site's metric names, and the catalogue's.
  bool pfc_requests_are_sent = false;
  Prices prices;
  SloSettings slos;
  TraceSettings traces;
  HttpSettings forward;  // With no URL, nothing is.
  std::vector<HttpSettings> exports;
  Cardinality cardinality;  // Of those.
  RemediationPolicy remediation;
};

// Reads the file and the token files that it names, which are relative to it. An error has the line.
Result<ServerConfig> ReadServerConfig(const std::string& path, const FileReader& read);

// Refuses to listen beyond loopback without tokens or TLS, unless that was asked for, and where no peer could
// be told.
Result<void> CheckExposure(const ServerConfig& config);

// Puts back the settings that cannot change while a server runs, and returns the keys of those that differed.
std::vector<std::string> KeepWhatNeedsRestart(ServerConfig& config, const ServerConfig& running);

struct TargetGroup {
  std::vector<std::string> targets;
  std::map<std::string, std::string> labels;
};

// Reads a file_sd file, in YAML or JSON.
Result<std::vector<TargetGroup>> ReadTargetGroups(const std::string& path, const FileReader& read);

}  // namespace walkdown::inline config
