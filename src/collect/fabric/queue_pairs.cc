// Which process has queue pairs on which RDMA port, from `rdma -j resource show qp`. The kernel's own have
// no pid.
//
//     [{"ifname":"mlx5_0","port":1,"lqpn":265,"rqpn":301,"type":"RC","state":"RTS","pid":4411,"comm":"python"}]
#include <map>
#include <set>

#include "collect/fabric/link_families.h"
#include "collect/programs.h"
#include "collect/registry.h"
#include "formats/fabric/rdma_name.h"
#include "formats/tree.h"

/// @collectors `queue_pairs`
/// It runs `rdma resource show qp` every 30 s, and is tested on made-up output.

namespace walkdown::inline collect {
namespace {

constexpr Family kQueuePairs{"walkdown_rdma_queue_pairs", "Queue pairs that processes hold, by state"};

class QueuePairCollector : public Collector {
 public:
  explicit QueuePairCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (std::ranges::all_of(node.nics, [](const PartRef& nic) { return nic.name.empty(); }))
      return Absent("there is no RDMA device");
    TRY_ASSIGN(const Tree listing, programs_.ReadJson({"rdma", "-j", "resource", "show", "qp"}));
    std::set<QueuePairOwner> owners;
    std::map<std::tuple<std::string, std::string, JobContext>, int> counts;
    for (const Value pair : listing.Root().Items()) {
      const int pid = static_cast<int>(pair["pid"].Integer().value_or(0));
      if (pid <= 0) continue;
      const std::string ibdev = RdmaPortName(pair["ifname"].Text(), pair["port"].Text());
      const LocalProcess* const process = node.Process(pid);
      if (process != nullptr) owners.insert({pid, ibdev});
      ++counts[{ibdev, pair["state"].Text(), process == nullptr ? JobContext() : process->context}];
    }
    for (const auto& [key, count] : counts) {
      const auto& [ibdev, state, context] = key;
      out.Add(
          kQueuePairs,
          LabelsOfInterface(node, {.kind = RefKind::kNic, .name = ibdev}).With("state", state).With(context),
          count);
    }
    out.facts = {.queue_pairs = {owners.begin(), owners.end()}};
    return {};
  }

 private:
  Programs programs_;
};

}  // namespace

constexpr CollectorInfo kQueuePairCollector{
    .name = "queue_pairs", .make = MakeCollector<QueuePairCollector>, .period = 30s};

}  // namespace walkdown::inline collect
