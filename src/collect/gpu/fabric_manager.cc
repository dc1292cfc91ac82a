// Whether NVIDIA's Fabric Manager runs on a host with NVSwitches, and the errors in its log.
#include "collect/log_tail.h"
#include "collect/registry.h"

/// @collectors `fabric_manager`
/// Every 5 s it reads whether Fabric Manager runs, and the errors in its log. It is tested on a made-up root.

namespace walkdown::inline collect {
namespace {

constexpr Family kUp{"walkdown_fabric_manager_up",
                     "Whether nv-fabricmanager runs on a host that has NVSwitches"};

class FabricManagerCollector : public Collector {
 public:
  explicit FabricManagerCollector(const CollectorSetup& setup) : Collector(setup), tails_(setup.checkpoint) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (fs().Names("proc/driver/nvidia-nvswitch/devices").empty()) return Absent("the host has no NVSwitch");
    out.Add(kUp, host_, node.fabric_manager_runs ? 1 : 0);
    // Its times have no zone, so a line is dated when it is read, and the past is left to `collect`.
    out.Checked(tails_.Follow(
        {.path = fs().Path("var/log/fabricmanager.log"), .from_end = true, .writer = Speaker::kHost}));
    tails_.Read(out, [&](const TailedLog&, std::span<const LogEntry>, Observations said) {
      said.report.path = "fabricmanager.log";
      for (auto& event : said.events) event.stamp = {ClockBase::kHostUtc, out.time};
      if (!said.events.empty()) out.records.push_back(std::move(said));
    });
    return {};
  }

 private:
  LabelSet host_;
  LogTails tails_;
};

}  // namespace

constexpr CollectorInfo kFabricManagerCollector{
    .name = "fabric_manager", .make = MakeCollector<FabricManagerCollector>, .period = 5s, .watches = true};

}  // namespace walkdown::inline collect
