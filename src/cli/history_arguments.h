#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

namespace walkdown::inline cli {

struct HistoryArguments {
  std::vector<std::string> paths;
  bool slurm = false;
  std::string kubeconfig;
  std::string space;
  ServerArguments server;
  std::string timezone;
  bool no_logs = false;
  std::string by = "cause";
  std::string user;
  std::string account;
  std::string partition;
  std::string host;
  std::string cause;
  std::string checkpoint_interval = "1h";
  std::string checkpoint_time = "5m";
  std::string html;
  std::string csv;
};

ExitStatus RunHistory(HistoryArguments arguments, bool json, const Console& console);

}  // namespace walkdown::inline cli
