// AMD's GPUs, through the AMD SMI library or else its command. The library's structs change between releases,
// so only the first members are read, from buffers far larger than any of them.
#include <algorithm>
#include <array>

#include "collect/gpu/amd_processes.h"
#include "collect/gpu/gpu_lanes.h"
#include "collect/gpu/host_library.h"
#include "collect/gpu/vendor_library.h"
#include "collect/programs.h"
#include "collect/registry.h"
#include "model/catalogue/gpu_families.h"

/// @collectors `amd`
/// It reads AMD SMI in each sample, or else `amd-smi --json` every 10 s, and each GPU's processes from
/// `/sys/class/kfd`. It is tested on a fake library and made-up output.

namespace walkdown::inline collect {
namespace {

constexpr int kSuccess = 0;
constexpr int kNotSupported = 2;
constexpr std::uint64_t kGpusOnly = 2;
constexpr unsigned kHotspot = 1;
constexpr unsigned kVram = 2;
constexpr unsigned kCriticalLimit = 5;
// For a GPU that does not say where its hotspot slows it down: that of Instinct GPUs.
constexpr double kUsualSlowdownCelsius = 100;

using Handle = void*;

template <typename... Arguments>
using Call = VendorCall<kNotSupported, Arguments...>;

struct AmdSmi {
  void* loaded;
  Call<std::uint64_t> init{loaded, "amdsmi_init"};
  Call<unsigned*, Handle*> sockets{loaded, "amdsmi_get_socket_handles"};
  Call<Handle, unsigned*, Handle*> processors{loaded, "amdsmi_get_processor_handles"};
  Call<Handle, unsigned*, char*> uuid{loaded, "amdsmi_get_gpu_device_uuid"};
  Call<Handle, void*> address{loaded, "amdsmi_get_gpu_bdf_id"};
  Call<Handle, void*> activity{loaded, "amdsmi_get_gpu_activity"};
  Call<Handle, unsigned, void*> clock{loaded, "amdsmi_get_clock_info"};
  Call<Handle, unsigned, unsigned, void*> temperature{loaded, "amdsmi_get_temp_metric"};
  Call<Handle, std::uint64_t*, float*, std::uint64_t*> energy{loaded, "amdsmi_get_energy_count"};
  Call<Handle, unsigned, void*> memory_used{loaded, "amdsmi_get_gpu_memory_usage"};
  Call<Handle, unsigned, void*> memory_size{loaded, "amdsmi_get_gpu_memory_total"};
  Call<Handle, void*> ecc{loaded, "amdsmi_get_gpu_total_ecc_count"};
  Call<Handle, void*> replays{loaded, "amdsmi_get_gpu_pci_replay_counter"};
};

class AmdGpu : public GpuReader {
 public:
  AmdGpu(const AmdSmi& library, Handle handle, int index)
      : library_(library), handle_(handle), index_(index) {}

  bool Read(Duration steady, CollectorOutput& out) override {
    if (labels_.part().kind != RefKind::kGpu) Identify(out);
    out.Add(Signal::kGpuUtilisation, labels_, Number<std::uint32_t>(0, library_.activity), 0.01);
    out.Add(Signal::kSmClock, labels_, Number<std::uint32_t>(0, library_.clock, 0U));
    out.Add(Signal::kGpuTemperature, labels_, Number<std::uint64_t>(0, library_.temperature, kHotspot, 0U));
    out.Add(Signal::kMemoryTemperature, labels_, Number<std::uint64_t>(0, library_.temperature, kVram, 0U));
    if (!out.measurements.empty()) ReadSlowdownLimit(steady, out);
    out.Add(kGpuMemoryUsed, labels_, Number<std::uint64_t>(0, library_.memory_used, 0U));
    out.Add(kGpuMemorySize, labels_, Number<std::uint64_t>(0, library_.memory_size, 0U));
    out.Add(Signal::kCorrectableEcc, labels_, Number<std::uint64_t>(0, library_.ecc));
    out.Add(Signal::kUncorrectableEcc, labels_, Number<std::uint64_t>(1, library_.ecc));
    out.Add(Signal::kPcieReplays, labels_, Number<std::uint64_t>(0, library_.replays));
    ReadEnergy(steady, out);
    if (out.measurements.empty())
      out.Gap({.kind = ErrorKind::kUnreadable,
               .message = "AMD SMI gave no reading of GPU " + std::to_string(index_)});
    return true;
  }

 private:
  template <typename T, typename Function, typename... Arguments>
  std::optional<T> Member(std::size_t position, const Function& call, Arguments... arguments) const {
    alignas(8) std::array<T, 128> members{};
    if (call(handle_, arguments..., members.data()) != kSuccess) return std::nullopt;
    // All ones, of 16 bits or of the member's own width, means no reading.
    const T value = members.at(position);
    return value == static_cast<T>(~T{}) || (sizeof(T) == 4 && value == 0xffff) ? std::nullopt
                                                                                : std::optional(value);
  }

  template <typename T, typename Function, typename... Arguments>
  std::optional<double> Number(std::size_t position, const Function& call, Arguments... arguments) const {
    const std::optional<T> value = Member<T>(position, call, arguments...);
    return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
  }

  void Identify(CollectorOutput& out) {
    std::array<char, 257> uuid{};
    auto length = static_cast<unsigned>(uuid.size() - 1);
    PartRef ref{.kind = RefKind::kGpu,
                .name = library_.uuid(handle_, &length, uuid.data()) == kSuccess ? uuid.data() : "",
                .index = index_};
    if (const std::optional<std::uint64_t> id = Member<std::uint64_t>(0, library_.address))
      ref.pci = {static_cast<std::uint32_t>(*id >> 32U), static_cast<std::uint8_t>(*id >> 8U),
                 static_cast<std::uint8_t>((*id >> 3U) & 0x1fU), static_cast<std::uint8_t>(*id & 7U)};
    labels_ = LabelSet(ref);
    out.facts = {.gpus = {{ref}}};
  }

  void ReadSlowdownLimit(Duration steady, CollectorOutput& out) {
    const bool due = limit_.IsDue(steady);
    if (due) slowdown_celsius_ = Number<std::uint64_t>(0, library_.temperature, kHotspot, kCriticalLimit);
    out.Add(Signal::kSlowdownTemperature, labels_,
            slowdown_celsius_ > 0 ? slowdown_celsius_ : kUsualSlowdownCelsius, 1, due);
  }

  // Power comes from the energy, whose function has kept its shape.
  void ReadEnergy(Duration steady, CollectorOutput& out) {
    std::uint64_t ticks = 0;
    std::uint64_t timestamp = 0;
    float microjoules = 0;
    if (library_.energy(handle_, &ticks, &microjoules, &timestamp) != kSuccess) return;
    const double joules = static_cast<double>(ticks) * microjoules / 1e6;
    out.Add(kGpuEnergy, labels_, joules);
    if (last_ && steady > last_->first && joules >= last_->second)
      out.Add(Signal::kGpuPower, labels_, (joules - last_->second) / Seconds(steady - last_->first));
    last_ = {steady, joules};
  }

  AmdSmi library_;
  Handle handle_;
  int index_;
  LabelSet labels_;
  std::optional<std::pair<Duration, double>> last_;
  Every limit_{1min};
  std::optional<double> slowdown_celsius_;
};

class AmdCollector : public Collector {
 public:
  explicit AmdCollector(const CollectorSetup& setup) : Collector(setup), lanes_(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (lanes_.empty() && listed_.refs.empty()) OpenLibrary();
    if (lanes_.empty()) {
      TRY(AskCommand(out));
    } else {
      lanes_.Collect(out);
    }
    if (out.facts) ListAmdGpuUsers(fs(), out.facts->gpus);
    return {};
  }

 private:
  void OpenLibrary() {
    void* const loaded = LoadHostLibrary(fs(), "libamd_smi.so").value_or(nullptr);
    if (loaded == nullptr) return;
    const AmdSmi library{loaded};
    std::array<Handle, 256> sockets{};
    auto count = static_cast<unsigned>(sockets.size());
    if (library.init(kGpusOnly) != kSuccess || library.sockets(&count, sockets.data()) != kSuccess) return;
    int index = 0;
    for (Handle socket : std::span(sockets).first(std::min<std::size_t>(count, sockets.size()))) {
      std::array<Handle, 64> gpus{};
      auto found = static_cast<unsigned>(gpus.size());
      if (library.processors(socket, &found, gpus.data()) != kSuccess) continue;
      for (Handle gpu : std::span(gpus).first(std::min<std::size_t>(found, gpus.size())))
        lanes_.Add(std::make_shared<AmdGpu>(library, gpu, index++));
    }
  }

  Result<void> AskCommand(CollectorOutput& out) {
    if (listed_.refs.empty()) {
      TRY_ASSIGN(Observations listed, programs_.Read({"amd-smi", "list", "--json"}));
      listed_ = std::move(listed);
    }
    if (listed_.refs.empty()) return Absent("amd-smi lists no GPU");
    // The command is a Python program, and takes a good part of a second.
    if (!rest_.IsDue(machine().steady())) {
      out.measurements = last_;
      return {};
    }
    last_.clear();
    Result<Observations> said = programs_.Read({"amd-smi", "metric", "--json"});
    if (!said && programs_.hung())
      out.Report("agent", {}, {.kind = EventKind::kProbeHung, .text = said.error().message});
    if (!said) {
      rest_.Hasten();
      return StatusOf(said);
    }
    for (PartRef& ref : said->refs) {
      const auto named = std::ranges::find(listed_.refs, ref.index, &PartRef::index);
      if (ref.index && named != listed_.refs.end()) ref = *named;
    }
    AddGpus(*said, out);
    for (const Measurement& read : std::vector(out.measurements)) {
      if (read.family->signal == Signal::kGpuTemperature)
        out.Add(Signal::kSlowdownTemperature, read.labels, kUsualSlowdownCelsius);
    }
    last_ = out.measurements;
    for (Measurement& measurement : last_) measurement.streamed = false;
    return {};
  }

  GpuLanes lanes_;
  Programs programs_;
  Observations listed_;
  Every rest_{10s};
  std::vector<Measurement> last_;
};

}  // namespace

constexpr CollectorInfo kAmdCollector{
    .name = "amd", .make = MakeCollector<AmdCollector>, .deadline = 30s, .drives_gpus = true};

}  // namespace walkdown::inline collect
