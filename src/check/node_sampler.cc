#include "check/node_sampler.h"

#include <algorithm>

#include "collect/registry.h"
#include "export/labels/inventory.h"

namespace walkdown::inline check {
namespace {

constexpr std::array kCheckCollectors{&kNvidiaCollector, &kAmdCollector, &kGaudiCollector, &kRdmaCollector,
                                      &kClockCollector};

std::shared_ptr<const Machine> MachineFor(const CheckOptions& options) {
  return std::make_shared<Machine>(
      Machine{.config = {.hostname = options.host, .root = options.root}, .now = options.now});
}

GpuVendor VendorOf(const CollectorInfo* collector) {
  if (collector == &kNvidiaCollector) return GpuVendor::kNvidia;
  return collector == &kAmdCollector ? GpuVendor::kAmd : GpuVendor::kOther;
}

}  // namespace

NodeSampler::NodeSampler(const CheckOptions& options, Results& results)
    : options_(options), results_(results), sampler_(MachineFor(options), kCheckCollectors, {}) {}

void NodeSampler::Sample() {
  Sink& sink = results_.sink();
  sampler_.Tick(true, std::min<Duration>(options_.deadline, 2s));
  busy_ =
      std::ranges::any_of(node().gpus, [](const LocalGpu& gpu) { return gpu.users && !gpu.users->empty(); });
  for (Sampler::Slot& slot : sampler_.slots()) {
    if (!slot.fresh) continue;
    for (const auto& [family, labels, value, streamed] : slot.collected.measurements) {
      if (!family->signal || !streamed) continue;
      if (labels.part().kind == RefKind::kGpu) vendor_ = VendorOf(slot.info);
      busy_ =
          busy_ || (family->signal == Signal::kGpuUtilisation && value * family->scale > kIdleUtilisation);
      sink.Sample(sink.Ref(labels.part(), 0), *family->signal, value * family->scale, 0, labels.variant(),
                  {ClockBase::kHostUtc, slot.collected.time});
    }
    for (Observations& said : slot.collected.records) {
      // A driver that is slow to answer is not checked, and no fault.
      hung_ = std::erase_if(said.events,
                            [](const auto& one) { return one.detail.kind == EventKind::kProbeHung; }) > 0 ||
              hung_;
      for (const auto& event : said.events) lost_.insert(said.ref(event.subject).index);
      sink.AddPiece(std::move(said));
    }
  }
}

bool NodeSampler::AllAnswered() {
  const auto has_answered = [&](const LocalGpu& gpu) {
    return gpu.ref.pci || !gpu.ref.name.empty() || lost_.contains(gpu.ref.index);
  };
  const auto is_done = [](const Sampler::Slot& slot) { return slot.state || !slot.info->drives_gpus; };
  return std::ranges::all_of(sampler_.slots(), is_done) && std::ranges::all_of(node().gpus, has_answered);
}

void NodeSampler::Start() {
  const Duration until = SteadyTime() + options_.deadline;
  for (Sample(); !AllAnswered() && SteadyTime() < until; Sample()) std::this_thread::sleep_for(200ms);
  hung_ = !AllAnswered();
}

void NodeSampler::Finish() {
  results_.sink().AddPiece(InventoryOf(options_.host, node()));
  const Sampler::Slot& clock = *std::ranges::find(sampler_.slots(), &kClockCollector, &Sampler::Slot::info);
  if (!clock.collected.measurements.empty()) {
    results_.Note(NodeTest::kClock, TestStatus::kRan);
  } else {
    results_.Note(NodeTest::kClock, TestStatus::kUnavailable,
                  clock.state ? clock.detail : "its daemon did not answer in time");
  }
}

}  // namespace walkdown::inline check
