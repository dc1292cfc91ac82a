#include "collect/gpu/gpu_lanes.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/catalogue/gpu_families.h"

namespace walkdown::inline collect {

void GpuLanes::Add(std::shared_ptr<GpuReader> reader) {
  const PartRef ref{.kind = RefKind::kGpu, .index = static_cast<int>(gpus_.size())};
  gpus_.push_back({.reader = std::move(reader), .facts = {.gpus = {{ref}}}, .labels = LabelSet(ref)});
}

void GpuLanes::Start(Gpu& gpu, Duration steady, Time now) {
  gpu.started = steady;
  gpu.lane.Start(now, [reader = gpu.reader, found = gpu.found, steady](CollectorOutput& out) {
    *found = reader->Read(steady, out);
  });
}

void GpuLanes::ReportSilence(Duration steady, CollectorOutput& out) {
  const auto waits = [&](const Gpu& gpu, Duration limit) {
    return gpu.lane.busy() && steady - gpu.started > limit;
  };
  // One wedged GPU can hold a lock that the calls for all the others need, and then none can be singled out.
  const auto waiting =
      std::ranges::count_if(gpus_, [&](const Gpu& gpu) { return waits(gpu, setup_.deadline / 2); });
  for (Gpu& gpu : gpus_) {
    const bool hung = waits(gpu, setup_.deadline);
    out.Add(kGpuResponding, gpu.labels, hung || gpu.lost ? 0 : 1);
    if (!hung && !gpu.lost) {
      gpu.report.Hasten();
      continue;
    }
    const PartRef& ref = gpu.labels.part();
    const std::string text = hung ? fmt::format("a call to the driver for GPU {} has not returned within {}",
                                                ref.index.value_or(0), FormatDuration(setup_.deadline))
                                  : fmt::format("the driver says that GPU {} is lost", ref.index.value_or(0));
    out.gap = Error{.kind = ErrorKind::kUnreadable, .message = text};
    if (!gpu.report.IsDue(steady)) continue;
    if (hung) {
      out.Report("agent", waiting == 1 ? ref : PartRef(),
                 {.kind = EventKind::kProbeHung, .waited = steady - gpu.started, .text = text});
    } else {
      out.Report("agent", ref, {.kind = EventKind::kGpuUnreachable, .fault = FaultClass::kBus, .text = text});
    }
  }
}

void GpuLanes::Collect(CollectorOutput& out) {
  const Duration steady = setup_.machine->steady();
  // Well inside the sampler's own patience, so that the other GPUs are not late.
  const auto until =
      std::chrono::steady_clock::now() + std::min<Duration>(setup_.machine->config.interval * 2 / 5, 2s);
  std::vector<bool> started;
  for (Gpu& gpu : gpus_) {
    started.push_back(!gpu.lane.busy());
    if (started.back()) Start(gpu, steady, out.time);
  }
  out.facts.emplace();
  for (std::size_t i = 0; i < gpus_.size(); ++i) {
    Gpu& gpu = gpus_[i];
    if (std::optional<CollectorOutput> read = started[i] ? gpu.lane.Finish(until) : gpu.lane.Finish()) {
      gpu.lost = !*gpu.found;
      if (read->facts) gpu.facts = std::move(*read->facts);
      if (gpu.facts.gpus.front().ref != gpu.labels.part()) gpu.labels = LabelSet(gpu.facts.gpus.front().ref);
      out.Take(std::move(*read));
    }
    out.facts->Add(gpu.facts);
  }
  ReportSilence(steady, out);
}

bool GpuLanes::Close() {
  if (std::ranges::any_of(gpus_, [](Gpu& gpu) { return gpu.lane.busy() && !gpu.lane.Finish(); }))
    return false;
  for (const Gpu& gpu : gpus_) gpu.reader->Close();
  gpus_.clear();
  return true;
}

}  // namespace walkdown::inline collect
