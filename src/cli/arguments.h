#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "sources/moment.h"

// The flags that say where evidence comes from, as they were typed.
namespace walkdown::inline cli {

struct ServerArguments {
  std::string url;  // Of a Prometheus.
  std::string walkdown;
  std::string upload;
  std::string from;
  std::string to;
  std::string tenant;
  std::string token_file;
  std::string user;
  std::string password_file;
  std::vector<std::string> headers;
  std::string ca_file;
  int concurrency = 4;
  std::string timeout = "60s";

  bool any() const { return !url.empty() || !walkdown.empty(); }
};

struct SourceArguments {
  std::vector<std::string> paths;
  std::string job;
  std::optional<int> attempt;
  std::string pod;
  std::string host;
  std::string gpu;
  std::string port;
  std::string timezone;
  ServerArguments server;
};

}  // namespace walkdown::inline cli
