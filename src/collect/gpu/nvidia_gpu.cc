#include "collect/gpu/nvidia_gpu.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/catalogue/gpu_families.h"
#include "model/evidence/graph.h"

namespace walkdown::inline collect {
namespace {

constexpr Family kInfo{"walkdown_gpu_info", "The GPU's model and driver"};
constexpr Family kMemoryActivity{"walkdown_gpu_memory_activity_ratio",
                                 "The share of time in which memory was read or written"};
constexpr Family kMemoryClock{"walkdown_gpu_memory_clock_hertz", "Memory clock"};
constexpr Family kCorrectableRemaps{"walkdown_gpu_correctable_remapped_rows_total",
                                    "Rows remapped for corrected errors"};
constexpr Family kXids{"walkdown_gpu_xid_events_total", "Xids that NVML reported since the agent started"};
constexpr Family kMigMode{"walkdown_gpu_mig_enabled", "Whether the GPU is divided"};
constexpr Family kMigUsed{"walkdown_gpu_mig_memory_used_bytes", "Memory in use in one MIG device"};
constexpr Family kMigSize{"walkdown_gpu_mig_memory_size_bytes", "All the memory of one MIG device"};

// As nvidia-smi prints it, so that the two join.
std::string ClusterUuid(const nvml::Fabric& fabric) {
  const std::string text = Hexadecimal(std::string(fabric.cluster.begin(), fabric.cluster.end()));
  if (text.find_first_not_of('0') == std::string::npos) return {};
  return Join({text.substr(0, 8), text.substr(8, 4), text.substr(12, 4), text.substr(16, 4), text.substr(20)},
              "-");
}

// One fault raises several Xids, of which the last is often only its consequence.
bool NamesAFault(int xid) {
  const FaultClass fault = DescribeXid(xid).fault;
  return fault > FaultClass::kConsequence && fault != FaultClass::kNeedsReset;
}

}  // namespace

void NvidiaGpu::Identify(NvmlDevice& device) {
  const PartRef ref{.kind = RefKind::kGpu,
                    .name = device.Text(library_.uuid),
                    .pci = AddressOf(device.Get<nvml::PciInfo>(library_.pci)),
                    .index = static_cast<int>(index_)};
  const std::string model = device.Text(library_.model);
  labels_ = LabelSet(ref);
  info_ = labels_.With("gpu_model", model).With("driver_version", driver_);
  facts_ = {.gpus = {{ref}},
            .attributes = {{ref, Trait::kModel, model},
                           {ref, Trait::kProperty, driver_, "driver"},
                           {ref, Trait::kProperty, device.Text(library_.serial), std::string(kSerialNumber)},
                           {ref, Trait::kProperty, device.Text(library_.vbios), "VBIOS"}}};
  std::erase_if(facts_.attributes, [](const LocalAttribute& attribute) { return attribute.value.empty(); });
  full_width_ = device.Number(library_.full_width);
  SubscribeToXids(device);
}

// After a failure the set is in no defined state, so each try has its own.
void NvidiaGpu::SubscribeToXids(NvmlDevice& device) {
  nvml::Handle events = nullptr;
  if (events_ != nullptr || !device.Succeeded(library_.create_events(&events), library_.create_events.name))
    return;
  if (device.Ask(library_.register_events, nvml::kEventXid, events)) {
    events_ = events;
  } else {
    library_.free_events(events);
  }
}

void NvidiaGpu::ReadLoad(NvmlDevice& device, CollectorOutput& out) const {
  if (const auto busy = device.Get<nvml::Utilisation>(library_.utilisation)) {
    out.Add(Signal::kGpuUtilisation, labels_, busy->gpu / 100.0);
    out.Add(kMemoryActivity, labels_, busy->memory / 100.0);
  }
  out.Add(Signal::kSmClock, labels_, device.Number(library_.clock, nvml::kClockSm));
  out.Add(Signal::kThrottleReasons, labels_,
          device.Number<std::uint64_t>(library_.reasons.function == nullptr ? library_.old_reasons
                                                                            : library_.reasons));
  out.Add(Signal::kGpuPower, labels_, device.Number(library_.power), 1e-3);
}

void NvidiaGpu::ReadState(NvmlDevice& device, CollectorOutput& out) const {
  if (const auto memory = device.Get<nvml::Memory>(library_.memory)) {
    out.Add(kGpuMemoryUsed, labels_, static_cast<double>(memory->used));
    out.Add(kGpuMemorySize, labels_, static_cast<double>(memory->total));
  }
  out.Add(kMemoryClock, labels_, device.Number(library_.clock, nvml::kClockMemory), 1e6);
  out.Add(Signal::kGpuTemperature, labels_, device.Number(library_.temperature, nvml::kTemperatureGpu));
  out.Add(Signal::kPowerLimit, labels_, device.Number(library_.power_limit), 1e-3);
  out.Add(kGpuEnergy, labels_, device.Number<std::uint64_t>(library_.energy), 1e-3);
  out.Add(Signal::kPcieWidth, labels_, device.Number(library_.width));
  out.Add(Signal::kPcieGeneration, labels_, device.Number(library_.generation));
  out.Add(Signal::kPcieMaxWidth, labels_, full_width_);
}

void NvidiaGpu::ReadErrors(NvmlDevice& device, CollectorOutput& out) const {
  std::array<nvml::Field, 4> fields{{{.id = nvml::kFieldCorrectableEcc},
                                     {.id = nvml::kFieldUncorrectableEcc},
                                     {.id = nvml::kFieldMemoryTemperature},
                                     {.id = nvml::kFieldPcieReplays}}};
  device.Fill(fields);
  out.Add(Signal::kCorrectableEcc, labels_, ValueOf(fields[0]));
  out.Add(Signal::kUncorrectableEcc, labels_, ValueOf(fields[1]));
  // Zero is how a GPU without the sensor answers.
  if (ValueOf(fields[2]) > 0) out.Add(Signal::kMemoryTemperature, labels_, ValueOf(fields[2]));
  out.Add(Signal::kPcieReplays, labels_, ValueOf(fields[3]));
  unsigned correctable = 0;
  unsigned uncorrectable = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  if (!device.Ask(library_.remapped, &correctable, &uncorrectable, &pending, &failed)) return;
  out.Add(kCorrectableRemaps, labels_, correctable);
  out.Add(Signal::kUncorrectableRemaps, labels_, uncorrectable);
  out.Add(Signal::kRemapPending, labels_, pending);
  out.Add(Signal::kRemapFailure, labels_, failed);
}

void NvidiaGpu::ReadFabric(NvmlDevice& device, CollectorOutput& out) {
  const std::optional<nvml::Fabric> fabric = device.Get<nvml::Fabric>(library_.fabric);
  if (!fabric || fabric->state == 0) return;
  const bool completed = fabric->state == nvml::kFabricCompleted;
  // DCGM numbers the states as NVML does, with one more for a failure.
  out.Add(Signal::kFabricManagerStatus, labels_,
          completed && fabric->status != nvml::kSuccess ? kFabricManagerFailed : fabric->state);
  if (!completed || std::ranges::count(facts_.attributes, Trait::kNvlinkDomain, &LocalAttribute::trait) > 0)
    return;
  if (std::string cluster = ClusterUuid(*fabric); !cluster.empty())
    facts_.attributes.push_back({labels_.part(), Trait::kNvlinkDomain, std::move(cluster)});
}

void NvidiaGpu::ReadInstances(NvmlDevice& device, CollectorOutput& out) {
  constexpr unsigned kMostInstances = 64;
  std::vector<std::string>& uuids = facts_.gpus.front().instances;
  uuids.clear();
  unsigned enabled = 0;
  unsigned pending = 0;
  if (!device.Ask(library_.mig_mode, &enabled, &pending)) return;
  out.Add(kMigMode, labels_, enabled);
  const unsigned slots =
      enabled == 0 ? 0 : std::min(device.Get<unsigned>(library_.mig_slots).value_or(0), kMostInstances);
  for (unsigned slot = 0; slot < slots; ++slot) {
    const std::optional<nvml::Handle> handle = device.Get<nvml::Handle>(library_.mig_device, slot);
    if (!handle) continue;
    NvmlDevice instance(library_, *handle, out);
    uuids.push_back(instance.Text(library_.uuid));
    const LabelSet labels =
        labels_.With("mig_instance", std::to_string(instance.Get<unsigned>(library_.instance).value_or(slot)))
            .With("mig_uuid", uuids.back());
    if (const auto memory = instance.Get<nvml::Memory>(library_.memory)) {
      out.Add(kMigUsed, labels, static_cast<double>(memory->used));
      out.Add(kMigSize, labels, static_cast<double>(memory->total));
    }
  }
}

void NvidiaGpu::ReadProcesses(NvmlDevice& device, CollectorOutput& out) {
  // MPS allows 60 clients for each of seven MIG devices.
  std::array<nvml::Process, 512> processes{};
  auto count = static_cast<unsigned>(processes.size());
  if (!device.Ask(library_.processes, &count, processes.data())) return;
  std::vector<GpuUser>& users = facts_.gpus.front().users.emplace();
  for (const nvml::Process& process :
       std::span(processes).first(std::min<std::size_t>(count, processes.size()))) {
    users.push_back({static_cast<int>(process.pid)});
    if (process.memory == nvml::kNotAvailable) continue;
    out.Add(kGpuProcessMemory,
            labels_.With("pid", std::to_string(process.pid))
                .With("mig_instance",
                      process.gpu_instance == nvml::kNoInstance ? "" : std::to_string(process.gpu_instance)),
            static_cast<double>(process.memory));
  }
  out.Add(kGpuProcesses, labels_, count);
}

void NvidiaGpu::ReadXids(CollectorOutput& out) {
  constexpr int kMostInAPass = 1000;
  if (events_ == nullptr) return;
  bool fault_seen = false;
  nvml::Event event{};
  int status = nvml::kSuccess;
  for (int i = 0; i < kMostInAPass; ++i) {
    status = library_.next_event(events_, &event, 0);
    if (status != nvml::kSuccess) break;
    const int xid = static_cast<int>(event.data & 0xffffU);
    ++xids_[xid];
    slow_.Hasten();
    if (!fault_seen) last_xid_ = xid;
    fault_seen |= NamesAFault(xid);
  }
  // Its "lost" may be about any GPU, so it is only a gap. Zero would say that there was no Xid.
  const bool heard = status == nvml::kSuccess || status == nvml::kTimeout;
  if (!heard) out.Gap(NvmlError(status, library_.next_event.name));
  if (heard || last_xid_ != 0) out.Add(Signal::kLastXid, labels_, last_xid_);
  for (const auto& [xid, count] : xids_) out.Add(kXids, labels_.With("xid", std::to_string(xid)), count);
}

bool NvidiaGpu::Read(Duration steady, CollectorOutput& out) {
  const int status = handle_ == nullptr ? library_.device(index_, &handle_) : nvml::kSuccess;
  if (status != nvml::kSuccess) {
    handle_ = nullptr;
    out.Gap(NvmlError(status, library_.device.name));
    return status != nvml::kGpuIsLost;
  }
  NvmlDevice device(library_, handle_, out);
  if (labels_.part().name.empty()) Identify(device);
  ReadXids(out);
  ReadLoad(device, out);
  if (slow_.IsDue(steady)) {
    slow_output_ = {};
    NvmlDevice same(library_, handle_, slow_output_);
    SubscribeToXids(same);
    ReadState(same, slow_output_);
    activity_.Read(same, labels_, steady, slow_output_);
    ReadErrors(same, slow_output_);
    ReadFabric(same, slow_output_);
    ReadInstances(same, slow_output_);
    ReadProcesses(same, slow_output_);
  }
  links_.Read(device, labels_, steady, out);
  if (device.lost()) slow_output_ = {};
  out.Take(slow_output_);
  for (Measurement& measurement : slow_output_.measurements) measurement.streamed = false;

  out.Add(kInfo, info_, 1);
  out.facts = facts_;
  return !device.lost();
}

}  // namespace walkdown::inline collect
