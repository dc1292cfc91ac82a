#pragma once

// What each of the agent's collectors implements, and what it may touch.
#include <functional>
#include <memory>
#include <span>

#include <fnmatch.h>
#include <algorithm>
#include "base/host_fs.h"
#include "collect/netlink.h"
#include "config/agent_config.h"
#include "model/observations/collector_output.h"
#include "process/command.h"

namespace walkdown::inline collect {

// Makes the ethtool ioctl with one of the structs of <linux/ethtool.h>.
Result<void> AskEthtool(const std::string& netdev, void* request);

Duration SteadyTime();

// Any thread may call these.
struct Machine {
  AgentConfig config;  // With its host name and its role settled.
  Clock now;
  std::function<Duration()> steady = SteadyTime;
  CommandRunner run = RunCommand;
  std::function<Result<void>(const NetlinkRequest&, const NetlinkVisitor&)> netlink = AskNetlink;
  std::function<Result<void>(const std::string&, void*)> ethtool = AskEthtool;
  std::function<Result<HttpSend>(HttpSettings)> http = MakeHttpClient;

  bool is_switch() const { return config.is_switch == true; }
  // A NIC on a host, and a port on a switch.
  PartRef Interface(const std::string& netdev) const {
    return {.kind = is_switch() ? RefKind::kPort : RefKind::kNic, .netdev = netdev};
  }
};

struct CollectorSetup {
  std::shared_ptr<const Machine> machine;
  Duration deadline{};
  std::string checkpoint;  // The last that it gave, before a restart.
};

// It runs on a thread of its own, so it may block.
class Collector {
 public:
  explicit Collector(CollectorSetup setup) : setup_(std::move(setup)), fs_(setup_.machine->config.root) {}
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  virtual ~Collector() = default;

  // kNotFound means that the machine has nothing of the kind. What is in `out` counts even after a failure.
  virtual Result<void> Collect(const NodeFacts& node, CollectorOutput& out) = 0;

 protected:
  const CollectorSetup& setup() const { return setup_; }
  const Machine& machine() const { return *setup_.machine; }
  const AgentConfig& config() const { return setup_.machine->config; }
  HostFs& fs() { return fs_; }

 private:
  CollectorSetup setup_;
  HostFs fs_;
};

inline std::unexpected<Error> Absent(std::string why) {
  return Failure(ErrorKind::kNotFound, std::move(why));
}

// By the shell's patterns.
inline bool MatchesAny(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

// For work that is done on some passes only. It is due at the first.
class Every {
 public:
  explicit Every(Duration period) : period_(period) {}

  bool IsDue(Duration steady) {
    if (last_ && steady - *last_ < period_) return false;
    last_ = steady;
    return true;
  }
  void Hasten() { last_.reset(); }

 private:
  Duration period_;
  std::optional<Duration> last_;
};

struct CollectorInfo {
  std::string_view name;
  std::shared_ptr<Collector> (*make)(const CollectorSetup&) = nullptr;
  Duration period{};     // The shortest between two passes.
  bool watches = false;  // It keeps its pace on an idle node, since it may see a job or a fault begin.
  Duration deadline = 10s;
  bool drives_gpus = false;  // Then a hang is evidence against the driver.
};

template <typename Implementation>
std::shared_ptr<Collector> MakeCollector(const CollectorSetup& setup) {
  return std::make_shared<Implementation>(setup);
}

}  // namespace walkdown::inline collect
