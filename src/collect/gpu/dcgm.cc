// A dcgm-exporter that runs on the host already, in place of NVML.
#include "collect/programs.h"
#include "collect/registry.h"
#include "formats/read_source.h"

/// @collectors `dcgm`
/// It reads the configured `dcgm_exporter` every 5 s, and is tested on made-up output. That lists no
/// processes. So a rank gets the GPU of its local rank, if the host has one rank for each GPU and
/// `CUDA_VISIBLE_DEVICES`, `HIP_VISIBLE_DEVICES` and `ROCR_VISIBLE_DEVICES` hide none.

namespace walkdown::inline collect {
namespace {

class DcgmCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (!config().dcgm_exporter) return Absent("no dcgm_exporter is configured");
    if (!endpoint_) endpoint_.emplace(machine(), *config().dcgm_exporter);
    TRY_ASSIGN(const std::string page, endpoint_->Get());
    ByteStream stream = ByteStream::Of(page);
    const Observations said = ReadSource(endpoint_->name(), stream);
    AddGpus(said, out);
    for (const auto& [workload, subject, stamp, line] : said.workloads)
      out.facts->grants.push_back(
          {said.ref(subject).name, {.slurm_job_id = workload.job, .pod = workload.pod}});
    if (out.measurements.empty())
      return Failure(ErrorKind::kMalformed, "its page has no GPU metric", endpoint_->name());
    return {};
  }

 private:
  std::optional<Endpoint> endpoint_;
};

}  // namespace

constexpr CollectorInfo kDcgmCollector{.name = "dcgm", .make = MakeCollector<DcgmCollector>, .period = 5s};

}  // namespace walkdown::inline collect
