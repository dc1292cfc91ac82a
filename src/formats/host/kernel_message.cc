//     NVRM: GPU at PCI:0000:91:00: GPU-b6c3...
//     NVRM: Xid (PCI:0000:91:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.
//     NVRM: Xid (PCI:0000:06:00): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x002001c6 0x00000000 ...)
//     nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 48 LTSSM Fault Up
//     mlx5_core 0000:2c:00.0 enp44s0np0: Link down
//     Out of memory: Killed process 4411 (python) total-vm:...
#include "formats/host/kernel_message.h"

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

void KernelMessages::Emit(const SystemLine& line, PartRef subject, EventDetail event) {
  AddEventOfLine(sink_, line, std::move(subject), std::move(event));
}

Result<bool> KernelMessages::Read(const SystemLine& line) {
  if (first_line_ == 0) first_line_ = line.number;
  if (line.message.contains("SXid (")) return ReadSxid(line);
  if (line.message.contains("NVRM: Xid") || line.message.starts_with("Xid (")) return ReadXid(line);
  if (line.message.starts_with("NVRM:")) {
    if (ReadDriverMessage(line)) return true;
  } else if (line.message.contains(": Link ") || line.message.ends_with(" carrier")) {
    ReadLinkState(line);
  } else if (ReadSwitchReport(line)) {
    return true;
  } else {
    ReadHostMessage(line);
  }
  return conditions_.Read(line);
}

// The aftermath names the cause, whose own line may have scrolled away.
void KernelMessages::EmitEarlierXid(const SystemLine& line, PciAddress gpu) {
  const std::optional<int> code = ParseInt(Before(After(line.message, "caused by previous Xid "), " "));
  if (!code || !xids_.emplace(line.host, gpu, *code).second) return;
  const FaultClass fault = DescribeXid(*code).fault;
  Emit(line, {.kind = RefKind::kGpu, .pci = gpu},
       {.kind = EventKind::kXid,
        .code = code,
        .fault = fault == FaultClass::kNeedsReset ? FaultClass::kConsequence : fault});
}

// Fabric Manager's own words for an SXid.
bool KernelMessages::ReadSwitchReport(const SystemLine& line) {
  static const Pattern kSwitchError(R"(detected NVSwitch (non-)?fatal error (\d+))");
  if (line.message.starts_with("Successfully configured all"))
    Emit(line, {}, {.kind = EventKind::kFabricReady, .fault = FaultClass::kRoutine});
  const auto error = line.message.contains("NVSwitch") ? kSwitchError.Find(line.message) : std::nullopt;
  if (!error) return false;
  EventDetail event{
      .kind = EventKind::kSxid, .code = ParseInt((*error)[2]), .fault = FaultClass::kSwitchPort};
  if (DescribeSxid(event.code.value_or(0)).fault == FaultClass::kSwitchWhole)
    event.fault = FaultClass::kSwitchWhole;
  if (!(*error)[1].empty()) event.fault = FaultClass::kRoutine;
  Emit(line, {}, std::move(event));
  return true;
}

Result<bool> KernelMessages::ReadXid(const SystemLine& line) {
  static const Pattern kXid(R"(Xid \((?:PCI:)?([[:xdigit:]:.]+)[^)]*\): (\d+)[, ])");
  static const Pattern kRecovery(R"(recovery action changed from .* to 0x\w+ \(([^)]+)\))");
  static const Pattern kPid(R"(pid='?(\d+))");
  static const Pattern kNvlink5(
      R"(([A-Z_0-9/]+)\s+(Fatal|Non-?fatal)\s+XC\d\s+i\d+\s+Link\s+(-?\d+)\s*\(\s*(0x[[:xdigit:]]+)(?:\s+(0x[[:xdigit:]]+))?)");
  static const Pattern kLink(R"((?i)\blink (\d+))");
  const auto match = kXid.Find(line.message);
  const std::optional<PciAddress> pci = match ? ParsePciAddress((*match)[1]) : std::nullopt;
  const std::optional<int> code = match ? ParseInt((*match)[2]) : std::nullopt;
  if (!pci || !code) return Line{.number = line.number}.Malformed(line.message, "'Xid (PCI:address): code,'");

  EventDetail event{.kind = EventKind::kXid, .code = code, .fault = DescribeXid(*code).fault};
  if (const auto pid = kPid.Find(line.message)) event.pid = ParseInt((*pid)[1]);
  // A bound for a log that is followed for ever, or made up.
  constexpr std::size_t kMostRemembered = 4096;
  if (xids_.size() > kMostRemembered) xids_.clear();
  xids_.emplace(line.host, *pci, *code);
  EmitEarlierXid(line, *pci);
  if (const auto recovery =
          event.fault == FaultClass::kNeedsReset ? kRecovery.Find(line.message) : std::nullopt) {
    event.predicate = "asks for the recovery action " + Excerpt((*recovery)[1]);
    if ((*recovery)[1] == "None") event.fault = FaultClass::kRoutine;
  } else if (const auto nvlink = kNvlink5.Find(line.message)) {
    event.fault = Classify({.unit = (*nvlink)[1],
                            .fatal = (*nvlink)[2] == "Fatal",
                            .interrupt_info = static_cast<std::uint32_t>(ParseHex((*nvlink)[4]).value_or(0)),
                            .error_status = static_cast<std::uint32_t>(ParseHex((*nvlink)[5]).value_or(0))});
    if (!(*nvlink)[3].starts_with('-')) event.link = ParseInt((*nvlink)[3]);
  } else if (const auto link =
                 event.fault == FaultClass::kNvlinkFatal ? kLink.Find(line.message) : std::nullopt) {
    event.link = ParseInt((*link)[1]);
  }
  const PartRef subject{
      .kind = event.link ? RefKind::kNvlink : RefKind::kGpu, .pci = pci, .link = event.link};
  Emit(line, subject, std::move(event));
  return true;
}

Result<bool> KernelMessages::ReadSxid(const SystemLine& line) {
  static const Pattern kSxid(R"((?:nvswitch(\d+): )?SXid \(PCI:([[:xdigit:]:.]+)\): (\d+), *([\w-]*))");
  const auto match = kSxid.Find(line.message);
  const std::optional<int> code = match ? ParseInt((*match)[3]) : std::nullopt;
  if (!code) return Line{.number = line.number}.Malformed(line.message, "'SXid (PCI:address): code,'");

  EventDetail event{.kind = EventKind::kSxid, .code = code, .fault = DescribeSxid(*code).fault};
  const std::string severity = Lower((*match)[4]);
  if (severity == "non-fatal") {
    event.fault = FaultClass::kRoutine;
  } else if (severity == "severity" || severity == "data") {
    event.fault = FaultClass::kConsequence;  // The second and third lines of one event.
  } else if (severity == "fatal" && event.fault != FaultClass::kSwitchWhole) {
    event.fault = FaultClass::kSwitchPort;
  }
  const std::optional<int> number = ParseInt((*match)[1]);
  Emit(line,
       number ? PartRef{.kind = RefKind::kNvswitch, .pci = ParsePciAddress((*match)[2]), .index = number}
              : PartRef{},
       std::move(event));
  return true;
}

bool KernelMessages::ReadDriverMessage(const SystemLine& line) {
  static const Pattern kAddress(
      R"(GPU (?:at )?(?:PCI:)?([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}(?:\.\d)?)(?:: (GPU-[[:xdigit:]-]{36}))?)");
  constexpr std::uint32_t kLinesOfAMessage = 3;
  const auto match = kAddress.Find(line.message);
  if (const std::optional<PciAddress> pci = match ? ParsePciAddress((*match)[1]) : std::nullopt) {
    last_gpu_ = {std::string(line.host), *pci, line.number};
    if (!(*match)[2].empty())
      sink_.Ref(
          {.kind = RefKind::kGpu, .device = last_gpu_->host, .name = std::string((*match)[2]), .pci = pci},
          line.number);
  }
  if (!last_gpu_ || last_gpu_->host != line.host || line.number > last_gpu_->line + kLinesOfAMessage ||
      !line.message.contains("fallen off the bus"))
    return false;
  Emit(line, {.kind = RefKind::kGpu, .pci = last_gpu_->pci},
       {.kind = EventKind::kGpuUnreachable, .fault = FaultClass::kBus});
  return true;
}

void KernelMessages::ReadLinkState(const SystemLine& line) {
  static const Pattern kState(
      R"((?i)^(?:mlx5_core (\S+) )?([\w.-]+): (?:(link up|gained carrier)|link down|lost carrier)$)");
  const auto match = kState.Find(line.message);
  // Bridges and containers lose their carrier all the time, so networkd is heard for InfiniBand only.
  if (!match || ((*match)[1].empty() && !(*match)[2].starts_with("ib"))) return;
  Emit(line, {.kind = RefKind::kNic, .netdev = std::string((*match)[2]), .pci = ParsePciAddress((*match)[1])},
       {.kind = (*match)[3].empty() ? EventKind::kLinkDown : EventKind::kLinkUp});
}

void KernelMessages::ReadHostMessage(const SystemLine& line) {
  static const Pattern kOom(R"([Oo]ut of memory: Kill(?:ed)? process (\d+))");
  // The port that reports an AER error is not its source; this line names the source.
  static const Pattern kAer(
      R"((nvidia |amdgpu )?([[:xdigit:]]{4}:[[:xdigit:]:.]{7}): (?:AER: )?PCIe Bus Error: severity=)");
  static const Pattern kNvme(
      R"(^nvme (nvme\d+): .*(?:timeout, (?:reset|abort|disable)|controller is down|[Dd]isabling device))");
  const std::string_view message = line.message;
  if (message.starts_with("Linux version ")) {
    Emit(line, {}, {.kind = EventKind::kBoot, .log_start = first_line_});
  } else if (ContainsAny(message, {"reboot: Restarting system", "reboot: Power down", "System is rebooting",
                                   "System is powering down"})) {
    Emit(line, {}, {.kind = EventKind::kShutdown});
  } else if (const auto oom = message.contains(" of memory") ? kOom.Find(message) : std::nullopt) {
    Emit(line, {}, {.kind = EventKind::kOomKill, .pid = ParseInt((*oom)[1])});
  } else if (const auto aer = message.contains("PCIe Bus Error") ? kAer.Find(message) : std::nullopt) {
    Emit(line,
         {.kind = (*aer)[1].empty() ? RefKind::kPciDevice : RefKind::kGpu, .pci = ParsePciAddress((*aer)[2])},
         {.kind = EventKind::kPcieError});
  } else if (const auto nvme = message.starts_with("nvme ") ? kNvme.Find(message) : std::nullopt) {
    Emit(line, {.kind = RefKind::kDisk, .name = DiskNamed((*nvme)[1])}, {.kind = EventKind::kDiskError});
  }
}

}  // namespace walkdown::inline formats
