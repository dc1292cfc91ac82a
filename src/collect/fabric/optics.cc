// The light on each lane of a transceiver, from `ethtool -m`. A read takes the module's slow bus, so one
// interface is read in each pass.
#include <map>

#include "base/text.h"
#include "collect/programs.h"
#include "collect/registry.h"

/// @collectors `optics`
/// It runs `ethtool -m` on each interface every 60 s, one at a time, and needs `CAP_NET_ADMIN`. It is tested
/// on made-up output.

namespace walkdown::inline collect {
namespace {

class OpticsCollector : public Collector {
 public:
  explicit OpticsCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    std::erase_if(modules_, [&](const auto& entry) { return node.Nic({.netdev = entry.first}) == nullptr; });
    const Module* fresh = nullptr;
    for (const PartRef& nic : node.nics) {
      if (nic.netdev.empty() || fresh != nullptr) continue;
      Module& module = modules_[nic.netdev];
      if (!module.turn.IsDue(machine().steady())) continue;
      module.read = Read(nic);
      fresh = &module;
    }
    out.facts.emplace();
    for (const auto& [netdev, module] : modules_) {
      for (Measurement light : module.read.measurements) {
        light.streamed = &module == fresh;
        out.measurements.push_back(std::move(light));
      }
      if (module.read.facts) out.facts->Add(*module.read.facts);
      if (module.read.gap) out.Gap(*module.read.gap);
    }
    if (out.measurements.empty() && !out.gap && fresh == nullptr)
      return Absent("ethtool is not installed, or no interface has a transceiver that measures light");
    return {};
  }

 private:
  struct Module {
    Every turn{60s};
    CollectorOutput read;
  };

  CollectorOutput Read(const PartRef& nic) {
    CollectorOutput read{.facts = NodeFacts()};
    const Result<Observations> said = programs_.Read({"ethtool", "-m", nic.netdev});
    // An empty cage and a copper port give the same errors as a module that cannot be read.
    if (!said && (said.error().kind == ErrorKind::kDenied || programs_.hung())) read.Gap(said.error());
    if (!said) return read;
    for (const RawSeries& series : said->series) {
      // "rcvr signal avg optical power (channel 1)"
      const std::string_view lane = Trim(Before(After(series.variant, "channel"), ")"));
      read.Add(series.signal, LabelSet(nic).With("lane", lane), series.values.back());
    }
    AddAttributes(*said, *read.facts);
    return read;
  }

  Programs programs_;
  std::map<std::string, Module> modules_;
};

}  // namespace

constexpr CollectorInfo kOpticsCollector{
    .name = "optics", .make = MakeCollector<OpticsCollector>, .period = 2s, .watches = true};

}  // namespace walkdown::inline collect
