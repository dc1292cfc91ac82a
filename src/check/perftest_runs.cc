#include "check/perftest_runs.h"

#include <thread>

#include "base/host_fs.h"
#include "base/text.h"

namespace walkdown::inline check {
namespace {

constexpr Duration kPerftestDeadline = 20s;

// 2 GiB take 50 ms at 400 Gb/s, and 2 s at 10.
std::vector<std::string> PerftestCommand(const PerftestEnd& end) {
  const std::string device(Before(end.port, "."));
  const std::string number(end.port.contains('.') ? After(end.port, ".") : "1");
  std::vector<std::string> command{
      kPerftestProgram, "-d", device, "-i", number,          "-p", std::to_string(end.tcp_port), "-s",
      "1048576",        "-n", "2000", "-F", "--report_gbits"};
  // From the other socket's memory, an adapter may reach half its speed.
  const std::string near = HostFs(end.root).Text("sys/class/infiniband/" + device + "/device/local_cpulist");
  if (!near.empty() && RunCommand({"taskset", "-c", near, "true"}, 5s).probe.status == ProbeStatus::kOk)
    command.insert(command.begin(), {"taskset", "-c", near});
  return command;
}

}  // namespace

CommandResult ServePerftest(const PerftestEnd& end) {
  return RunCommand(PerftestCommand(end), kPerftestDeadline);
}

CommandResult RunPerftest(const PerftestEnd& end, const std::string& server_address) {
  constexpr int kMostTries = 25;
  std::vector<std::string> command = PerftestCommand(end);
  command.push_back(server_address);
  for (int tries = 1;; ++tries) {
    CommandResult ran = RunCommand(command, kPerftestDeadline);
    if (tries == kMostTries || !(ran.output + ran.errors).contains("Couldn't connect")) return ran;
    std::this_thread::sleep_for(200ms);
  }
}

}  // namespace walkdown::inline check
