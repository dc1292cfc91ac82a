// NVIDIA's GPUs, through NVML.
#include <algorithm>

#include "base/text.h"
#include "collect/gpu/host_library.h"
#include "collect/gpu/nvidia_gpu.h"
#include "collect/gpu/reset_notice.h"
#include "collect/registry.h"

/// @collectors `nvidia`
/// Each sample reads NVML: utilisation, SM clock, throttle reasons, power, Xids, and each NVLink's bytes,
/// share of capacity, errors, state and far end. Every fifth, at most 5 s apart, also reads memory,
/// temperature, energy, ECC, remapping, PCIe, processes, MIG, the fabric state, and from Hopper on the SM,
/// tensor and engine activity.
///
/// Under MIG, NVML tells an agent without privileges only of the Xids that affect the whole GPU. The agent
/// keeps NVML open, which blocks a reset, until `walkdown hook reset` asks it to let go through
/// `/run/walkdown/gpu-reset`.
///
/// It is tested on a fake library. Its declarations are checked against NVIDIA's `nvml.h`.

namespace walkdown::inline collect {
namespace {

// A rank's own GPU is the one on which it holds the most memory.
void MarkVisitors(CollectorOutput& out) {
  std::map<int, const Measurement*> largest;
  for (const Measurement& held : out.measurements) {
    if (held.family != &kGpuProcessMemory) continue;
    const Measurement*& known = largest[ParseInt(held.labels.Get("pid")).value_or(0)];
    if (known == nullptr || held.value > known->value) known = &held;
  }
  for (LocalGpu& gpu : out.facts->gpus) {
    if (!gpu.users) continue;
    for (GpuUser& user : *gpu.users)
      user.mainly = !largest.contains(user.pid) || largest[user.pid]->labels.part() == gpu.ref;
  }
}

class NvidiaCollector : public Collector {
 public:
  explicit NvidiaCollector(const CollectorSetup& setup) : Collector(setup), lanes_(setup) {}

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (IsResetAnnounced(fs()) && lanes_.Close()) {
      if (opened_ != nullptr) nvml::Library{std::exchange(opened_, nullptr)}.shutdown();
      return {};
    }
    TRY(lanes_.empty() ? Open() : Result<void>());
    lanes_.Collect(out);
    MarkVisitors(out);
    return {};
  }

 private:
  Result<void> Open() {
    if (config().dcgm_exporter) return Absent("dcgm_exporter is read in its place");
    TRY_ASSIGN(void* const loaded, LoadHostLibrary(fs(), "libnvidia-ml.so.1"));
    const nvml::Library library{loaded};
    // NVML counts its users, and lets go of the driver only after as many shutdowns.
    if (const int status = opened_ == nullptr ? library.init() : nvml::kSuccess; status != nvml::kSuccess)
      return std::unexpected(NvmlError(status, library.init.name));
    opened_ = loaded;
    unsigned count = 0;
    if (const int status = library.count(&count); status != nvml::kSuccess)
      return std::unexpected(NvmlError(status, library.count.name));
    if (count == 0) return Absent("the driver has no GPU");
    std::array<char, 96> driver{};
    library.driver(driver.data(), static_cast<unsigned>(driver.size() - 1));
    for (unsigned index = 0; index < count; ++index)
      lanes_.Add(std::make_shared<NvidiaGpu>(library, index, driver.data(), config().interval));
    return {};
  }

  GpuLanes lanes_;
  void* opened_ = nullptr;
};

}  // namespace

// Without persistence mode, the first call takes a few seconds for each GPU.
constexpr CollectorInfo kNvidiaCollector{
    .name = "nvidia", .make = MakeCollector<NvidiaCollector>, .deadline = 30s, .drives_gpus = true};

}  // namespace walkdown::inline collect
