#include "runs/record/evidence_writer.h"

#include "base/disk.h"
#include "collect/registry.h"
#include "export/encode/stream_packer.h"
#include "export/spool/spool_frame.h"
#include "formats/stream/splice.h"

namespace walkdown::inline runs {
namespace {

// Those that see this host, and need no daemon.
constexpr std::array kCollectors{&kNvidiaCollector, &kAmdCollector,         &kGaudiCollector,
                                 &kRdmaCollector,   &kInterfaceCollector,   &kKernelLogCollector,
                                 &kHostCollector,   &kPciCollector,         &kDiskCollector,
                                 &kNfsCollector,    &kBlockLatencyCollector};

// Without its GPUs' names a run has no like hardware, and a driver may take this long to wake.
constexpr Duration kFirstPatience = 3s;

}  // namespace

EvidenceWriter::EvidenceWriter(const AgentConfig& config, const Clock& now, std::string path,
                               const TestRun& run, std::string visible_gpus)
    : machine_(std::make_shared<Machine>(Machine{.config = config, .now = now})),
      path_(std::move(path)),
      start_(run.start),
      sampler_(machine_, kCollectors, {}),
      packer_(MakeStreamPacker(run.id, [] { return std::nullopt; })),
      devices_(std::move(visible_gpus)) {}

Result<void> EvidenceWriter::Pass(Duration patience, bool counts) {
  sampler_.Tick(true, patience);
  if (!enricher_ || &enricher_->node() != sampler_.node().get())
    enricher_ = std::make_shared<Enricher>(machine_->config.hostname, false, sampler_.node());
  for (Sampler::Slot& slot : sampler_.slots()) {
    if (!slot.fresh) continue;
    // The kernel's log goes back to the boot.
    for (Observations& said : slot.collected.records) Clip(said, {.from = start_ - 1s});
    if (counts) devices_.Observe(slot.collected);
    packer_->Add(0, slot.collected, enricher_);
  }
  std::vector<EncodedBatch> encoded_batches;
  packer_->Take(machine_->now(), encoded_batches);
  TRY_ASSIGN(File file, File::OpenForAppending(path_));
  return file.Append(EncodeFrame(encoded_batches, {}));
}

// By the last pass the command has let go of its GPUs, which would lower every mean.
Result<void> EvidenceWriter::Sample(const std::set<int>& pids, bool last, TestRun& run) {
  const bool first = passes_++ == 0;
  const Result<void> written = Pass(first ? kFirstPatience : machine_->config.interval / 4, first || !last);
  devices_.Observe(*sampler_.node(), pids);
  devices_.WriteTo(*sampler_.node(), run);
  return written;
}

}  // namespace walkdown::inline runs
