#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

// What `collect` reads from /sys, /proc and /var. Each function takes the folder that holds them.
namespace walkdown::inline collect {

struct RdmaPort {
  std::string device;
  std::string port;
  std::string netdev;
  std::string pci;
  std::string firmware;
  std::string rate;
  std::string pcie_width;
  std::vector<std::string> gids;
};

struct RankProcess {
  int pid = 0;
  std::string job;
  std::string rank;
  std::string ranks;
  std::map<std::string, std::string> environment;  // Redacted.
};

std::vector<RdmaPort> ListRdmaPorts(const std::string& root);
// The interfaces that have hardware behind them.
std::vector<std::string> ListInterfaces(const std::string& root);
// One snapshot in Prometheus's text format, under node_exporter's names.
std::string ReadCounters(const std::string& root, const std::string& host, Time now);
// One process for each rank whose environment can be read.
std::vector<RankProcess> ListRanks(const std::string& root);
std::string KernelRelease(const std::string& root);
// The last whole lines of /var/log/fabricmanager.log, or nothing.
std::string FabricManagerLogEnd(const std::string& root);

// The value if it describes the job and cannot be a secret, else "[redacted]".
std::string Redacted(std::string_view name, std::string_view value);

}  // namespace walkdown::inline collect
