#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/job/job_line.h"

namespace walkdown::inline formats {

// Reads NCCL's and RCCL's own lines in a job's log: which rank is on which GPU, and through which NICs it
// sends.
class NcclLines {
 public:
  // Gets each WARN message, with its process in the prefix.
  using Warn = std::function<void(const JobLine& warning)>;

  NcclLines(Sink& sink, Warn warn) : sink_(sink), warn_(std::move(warn)) {}

  // Whether the line holds any. An error means that it does, and is damaged.
  Result<bool> Feed(const JobLine& line);

 private:
  // One way out of a process: its device there, the network, that network's device, and GPUDirect.
  using Connection = std::tuple<std::optional<int>, Network, int, bool>;

  struct Process {
    int lines = 0;
    std::map<int, std::vector<std::string>> devices;  // `NET/IB/n` counts along these.
    std::set<Connection> connections;
  };

  Result<void> ReadInfo(const JobLine& line, PartRef ref, std::string_view message);
  Result<void> ReadInit(const JobLine& line, PartRef ref, std::string_view message);
  void ReadChannel(const JobLine& line, const PartRef& ref, Process& process, std::string_view message);
  void ReadDevices(const JobLine& line, const PartRef& ref, Process& process, std::string_view message);
  void ReadSetting(const JobLine& line, const PartRef& ref, std::string_view message);
  void AddChannel(std::uint32_t line, PartRef ref, const Process& process, const Connection& connection);

  Sink& sink_;
  Warn warn_;
  std::map<std::pair<std::optional<int>, std::string>, Process> processes_;  // By pid and host.
  std::set<std::string, std::less<>> settings_;                              // That were told already.
};

}  // namespace walkdown::inline formats
