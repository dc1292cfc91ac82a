// The neighbour on each interface, from lldpd.
#include <map>

#include "collect/programs.h"
#include "collect/registry.h"

/// @collectors `lldp`
/// It runs `lldpctl` every 30 s, and needs lldpd's group. It is tested on a real lldpd.

namespace walkdown::inline collect {
namespace {

class LldpCollector : public Collector {
 public:
  explicit LldpCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    const Result<Observations> said = programs_.Read({"lldpctl", "-f", "json"});
    if (!said)
      return said.error().message.contains("No such file") ? Absent("lldpd does not run") : StatusOf(said);
    // A link that is down has no neighbour, and that is when its far end is wanted most.
    std::erase_if(cables_, [&](const auto& entry) { return node.Nic({.netdev = entry.first}) == nullptr; });
    for (const auto& [cable, near, stamp, line] : said->cables) {
      const PartRef& far = said->ref(cable.far_end);
      const std::string& netdev = said->ref(near).netdev;
      if (far.device != config().hostname) cables_[netdev] = {netdev, far.device, far.netdev};
    }
    out.facts.emplace();
    for (const auto& [netdev, cable] : cables_) out.facts->cables.push_back(cable);
    return {};
  }

 private:
  Programs programs_;
  std::map<std::string, LocalCable> cables_;
};

}  // namespace

constexpr CollectorInfo kLldpCollector{.name = "lldp", .make = MakeCollector<LldpCollector>, .period = 30s};

}  // namespace walkdown::inline collect
