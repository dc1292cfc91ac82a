// `lspci`, with or without -D, -nn and -vv, whole or through grep. Bridges and the management display are no
// GPUs, whoever made them.
//
//     19:00.0 3D controller: NVIDIA Corporation Device 2330 (rev a1)
//             LnkCap: Port #0, Speed 32GT/s, Width x16, ASPM not supported
//             LnkSta: Speed 32GT/s (ok), Width x8 (downgraded)
//             ACSCtl: SrcValid+ TransBlk- ReqRedir+ CmpltRedir+ UpstreamFwd+ EgressCtrl- DirectTrans-
#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/host/pci_listing.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "model/observations/adapter_properties.h"
#include "model/observations/property_names.h"

namespace walkdown::inline formats {
namespace {

ListedPciDevice::Role RoleInLspci(std::string_view kind, std::string_view name) {
  using enum ListedPciDevice::Role;
  if (ContainsAny(kind, {"Ethernet controller", "Infiniband controller", "InfiniBand"}) ||
      (kind == "Network controller" && name.starts_with("Mellanox")))
    return kNic;
  if (kind == "VGA compatible controller")
    return Lower(name).starts_with("nvidia") || ContainsAny(name, {"Navi ", "Vega 10", "Vega 20"}) ? kGpu
                                                                                                   : kOther;
  const bool is_accelerator =
      ContainsAny(kind, {"3D controller", "Display controller", "Processing accelerators"}) &&
      ContainsAny(name, {"NVIDIA", "Advanced Micro Devices", "Habana"});
  return is_accelerator ? kGpu : kOther;
}

PcieLinkReading ReadLspciLink(std::string_view text) {
  return {.speed = ParseQuantity(After(text, "Speed ")), .width = ParseQuantity(After(text, "Width x"))};
}

class LspciParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kDevice(
        R"(^(?:\d+:)??((?:[[:xdigit:]]{4,8}:)?[[:xdigit:]]{2}:[[:xdigit:]]{2}\.[0-7])\s+([\w /-]+?)(?: \[[[:xdigit:]]{4}\])?:\s+(.+))");
    const std::string_view text = AsToolPrinted(line.text);
    if (const auto match = text.substr(0, 20).contains('.') && text.substr(0, 9).contains(':')
                               ? kDevice.Find(text)
                               : std::nullopt) {
      ReadHeading(*match, line.number);
      return true;
    }
    if (text.substr(0, 16).contains("lspci ")) typed_ = text;
    if (text.starts_with("...") || text.starts_with("[...") || text.starts_with("…")) elided_ = true;
    return ReadDetail(text, line.number);
  }

  void Finish() override {
    const std::string command = Lower(typed_.empty() ? sink().command() : typed_);
    const bool about_acs = command.contains("acs") || !has_other_details_;
    AddNarrowPcieLinks(devices_, has_host_bridge_ && has_control_registers_, sink());
    if (about_acs && acs_on_ > 0) {
      sink().Condition(sink().Ref({}, acs_line_), "config.pcie"_cause, Weight::kSymptom, acs_words_,
                       acs_line_, fmt::format("has ACS switched on in {}", Count(acs_on_, "PCIe port")));
    }
    if (!gpus_.empty() && ListsEveryGpu(command))
      sink().Property(sink().Ref({}, first_gpu_line_), kGpusListed, std::to_string(gpus_.size()),
                      first_gpu_line_);
  }

 private:
  void ReadHeading(const Pattern::Groups& heading, std::uint32_t line) {
    const std::string_view kind = heading[2];
    const std::string_view name = Trim(Before(Before(heading[3], " (rev "), " (prog-if"));
    const ListedPciDevice& device =
        devices_.emplace_back(ListedPciDevice{.role = RoleInLspci(kind, name),
                                              .pci = ParsePciAddress(heading[1]),
                                              .name = SingleSpaced(name),
                                              .drives_display = kind.starts_with("VGA")});
    has_host_bridge_ = has_host_bridge_ || ContainsAny(kind, {"Host bridge", "ISA bridge"});
    part_.reset();
    told_unreachable_ = false;
    if (!device.pci) devices_.back().role = ListedPciDevice::Role::kOther;
    if (device.role == ListedPciDevice::Role::kNic)
      part_ = sink().Ref({.kind = RefKind::kPciDevice, .pci = device.pci}, line);
    if (device.role == ListedPciDevice::Role::kGpu) {
      const RefIndex gpu = sink().Ref({.kind = RefKind::kGpu, .pci = device.pci}, line);
      part_ = gpu;
      sink().Property(gpu, kPciNameProperty, device.name, line);
      if (gpus_.empty()) first_gpu_line_ = line;
      gpus_.insert(device.pci);
    }
    if (heading[3].contains("(rev ff)")) AddUnreachable("rev ff", line);
  }

  bool ReadDetail(std::string_view text, std::uint32_t line) {
    if (text.starts_with("LnkCap:")) {
      DeviceOfLink(&ListedPciDevice::capable).capable = ReadLspciLink(text);
    } else if (text.starts_with("LnkSta:")) {
      ReadStatus(text, line);
    } else if (text.starts_with("ACSCtl:")) {
      if (ContainsAny(text, {"SrcValid+", "ReqRedir+", "CmpltRedir+"}) && acs_on_++ == 0) {
        acs_words_ = SingleSpaced(text);
        acs_line_ = line;
      }
    } else if (text.starts_with("!!! Unknown header type 7f")) {
      AddUnreachable("Unknown header type 7f", line);
    } else if (text.starts_with("Subsystem:") && !devices_.empty()) {
      devices_.back().subsystem = SingleSpaced(text);
    } else if (text.starts_with("Control: I/O") || text.starts_with("DevCtl:")) {
      has_control_registers_ = has_other_details_ = true;
    } else {
      return false;
    }
    return true;
  }

  // A second line of one kind belongs to a device whose heading grep has left out.
  ListedPciDevice& DeviceOfLink(PcieLinkReading ListedPciDevice::* reading) {
    has_other_details_ = true;
    if (devices_.empty() || (devices_.back().*reading).width || devices_.back().trained.width) {
      devices_.emplace_back();
      part_.reset();
    }
    return devices_.back();
  }

  void ReadStatus(std::string_view text, std::uint32_t line) {
    ListedPciDevice& device = DeviceOfLink(&ListedPciDevice::trained);
    device.trained = ReadLspciLink(text);
    // lspci prints more after a narrow width, so this line was cut inside "x16".
    if (text.ends_with("Width x1") && device.capable.width != 1) device.trained.width.reset();
    device.marked_narrow = After(text, "Width x").contains("downgraded");
    device.status = SingleSpaced(text);
    device.status_line = line;
    if (part_ && device.trained.width > 0)
      sink().Sample(*part_, Signal::kPcieWidth, device.trained.width.value_or(0), line);
  }

  // A device that has left the bus reads as all ones.
  void AddUnreachable(std::string_view words, std::uint32_t line) {
    if (std::exchange(told_unreachable_, true)) return;
    const ListedPciDevice device = devices_.empty() ? ListedPciDevice() : devices_.back();
    if (device.role == ListedPciDevice::Role::kGpu && part_) {
      const EventDetail event{.kind = EventKind::kGpuUnreachable,
                              .fault = FaultClass::kBus,
                              .text = fmt::format("lspci: {}", words)};
      sink().Add<EventDetail>({event, *part_, {}, line});
    } else if (device.role == ListedPciDevice::Role::kNic && !device.name.contains("Virtual Function")) {
      sink().Condition(sink().Ref({.kind = RefKind::kNic, .pci = device.pci}, line), "pcie.degraded"_cause,
                       Weight::kMinor, words, line, "does not answer on the PCIe bus");
    } else if (device.role == ListedPciDevice::Role::kUnknown) {
      sink().Condition(sink().Ref({}, line), "gpu.lost"_cause, Weight::kSymptom, words, line,
                       "has a device that does not answer on the PCIe bus");
    }
  }

  // People paste all of a short list, and of a long one only the devices that they wonder about.
  bool ListsEveryGpu(std::string_view command) const {
    static const Pattern kSelects(
        R"(lspci[^|]* -[a-z]*s|\b(?:head|tail|sed|awk|rev)\b|grep[^|]* -[a-z]*[vm])");
    if (elided_ || kSelects.Find(command)) return false;
    return command.contains("lspci") || !has_other_details_ ||
           (has_host_bridge_ && devices_.back().role != ListedPciDevice::Role::kGpu);
  }

  std::vector<ListedPciDevice> devices_;
  std::optional<RefIndex> part_;  // Of the last device.
  bool told_unreachable_ = false;
  std::set<std::optional<PciAddress>> gpus_;
  std::uint32_t first_gpu_line_ = 0;
  std::string typed_;  // A command that stands in the paste without a prompt.
  bool elided_ = false;
  bool has_host_bridge_ = false;
  bool has_control_registers_ = false;
  bool has_other_details_ = false;  // Than those of ACS.
  std::size_t acs_on_ = 0;
  std::string acs_words_;
  std::uint32_t acs_line_ = 0;
};

}  // namespace

const TextFormat kLspci{.name = "lspci", .make = MakeParser<LspciParser>};

}  // namespace walkdown::inline formats
