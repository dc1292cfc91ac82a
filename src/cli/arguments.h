#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

// The flags that say where evidence comes from, as they were typed.
namespace walkdown {

struct ServerArguments {
  std::string url;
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
};

struct SourceArguments {
  std::vector<std::string> paths;
  std::string job;
  std::string pod;
  std::string host;
  std::string gpu;
  std::string port;
  std::string timezone;
  ServerArguments server;
};

// "now", "-2h", "now-2h", Unix seconds, or a date with or without its time and zone.
Result<Time> ParseMoment(const std::string& flag, std::string_view text, Time now,
                         const std::string& timezone);
// A duration above zero.
Result<Duration> ParseLength(const std::string& flag, std::string_view text);

}  // namespace walkdown
