// Intel's Gaudi, through hl-smi.
#include "collect/programs.h"
#include "collect/registry.h"

/// @collectors `gaudi`
/// It runs `hl-smi` every 5 s, and is tested on made-up output. Like `dcgm`, it lists no processes.

namespace walkdown::inline collect {
namespace {

class GaudiCollector : public Collector {
 public:
  explicit GaudiCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    const std::string columns =
        "index,name,bus_id,serial,driver_version,utilization.aip,temperature.aip,power.draw";
    Result<Observations> said = programs_.Read({"hl-smi", "-Q", columns + more_columns_, "-f", "csv"});
    // It refuses the whole query when its release lacks one column.
    if (!said && said.error().kind == ErrorKind::kUnreadable && !programs_.hung()) {
      said = programs_.Read({"hl-smi", "-Q", columns, "-f", "csv"});
      if (said) more_columns_.clear();
    }
    if (!said && programs_.hung())
      out.Report("agent", {}, {.kind = EventKind::kProbeHung, .text = said.error().message});
    TRY(said);
    AddGpus(*said, out);
    if (out.facts->gpus.empty()) return Absent("hl-smi lists no device");
    return {};
  }

 private:
  Programs programs_;
  std::string more_columns_ =
      ",clocks.current.soc,pcie.link.width.current,ecc.errors.uncorrected.volatile.total";
};

}  // namespace

constexpr CollectorInfo kGaudiCollector{
    .name = "gaudi", .make = MakeCollector<GaudiCollector>, .period = 5s, .deadline = 30s};

}  // namespace walkdown::inline collect
