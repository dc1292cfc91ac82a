// The codes and their recovery actions are facts from NVIDIA's Xid catalogue and Fabric Manager guide.
// The wording and the classes are ours, and model-labelled.
#include "model/catalogue/xid.h"

#include <algorithm>
#include <array>

namespace walkdown::inline model {
namespace {

using enum FaultClass;

constexpr std::string_view kCopyEngine = "a copy engine rejected a transfer";
constexpr std::string_view kMediaEngine = "a video or image engine rejected its work";

constexpr auto kXids = std::to_array<XidInfo>({
    {8, 8, kApplication, "a channel stopped making progress"},
    {11, 11, kApplication, "the application sent an invalid command stream"},
    {13, 13, kApplication, "a kernel raised an exception, such as an address out of range"},
    {14, 14, kRoutine, "an injected test error"},
    {25, 25, kApplication, "the application sent an illegal command"},
    {31, 31, kApplication, "a kernel touched unmapped memory"},
    {32, 32, kApplication, "a command buffer was invalid or arrived damaged"},
    {37, 38, kRoutine, "the context-switch firmware reported an error that needs no action"},
    {39, 41, kApplication, kCopyEngine},
    {43, 43, kApplication, "the driver stopped a channel after a software fault"},
    {44, 44, kRoutine, "a fault during a context switch"},
    {45, 45, kConsequence, "the driver tore down a channel after an earlier error or a kill"},
    {46, 46, kFirmware, "the GPU stopped answering"},
    {48, 48, kMemory, "a double-bit ECC error"},
    {54, 54, kPower, "auxiliary power is not connected"},
    {60, 60, kApplication, "the security engine rejected its work"},
    {62, 62, kFirmware, "the power-management controller halted"},
    {63, 63, kRoutine, "a memory row was marked for remapping"},
    {64, 64, kMemory, "a memory row could not be remapped"},
    {66, 67, kRoutine, "the context-switch firmware refused an access"},
    {68, 68, kApplication, kMediaEngine},
    {69, 69, kApplication, "the graphics engine rejected a method"},
    {70, 72, kApplication, kCopyEngine},
    {74, 74, kNvlinkFatal, "an NVLink failed"},
    {75, 77, kApplication, kCopyEngine},
    {78, 78, kFirmware, "a virtual GPU could not start"},
    {79, 79, kBus, "the GPU is no longer reachable over PCIe"},
    {80, 80, kApplication, "a command buffer failed its checksum"},
    {82, 84, kApplication, kMediaEngine},
    {85, 85, kApplication, kCopyEngine},
    {86, 86, kApplication, kMediaEngine},
    {88, 89, kApplication, kMediaEngine},
    {92, 92, kRoutine, "many single-bit errors, all corrected"},
    {93, 93, kRoutine, "the InfoROM reached its write limit"},
    {94, 94, kContained, "an uncorrectable memory error, contained to one application"},
    {95, 95, kMemory, "an uncorrectable memory error that was not contained"},
    {96, 105, kApplication, kMediaEngine},
    {106, 107, kRoutine, "a test message from the management bus"},
    {108, 108, kConsequence, "a peer could not translate an NVLink address"},
    {109, 109, kFirmware, "a context switch timed out"},
    {110, 110, kFirmware, "a security fault stopped the GPU"},
    {119, 119, kFirmware, "the GSP firmware did not answer in time"},
    {120, 120, kFirmware, "the GSP firmware crashed"},
    {121, 121, kRoutine, "the link to the CPU corrected an error"},
    {126, 135, kApplication, kCopyEngine},
    {136, 136, kNvlinkFatal, "an NVLink failed to train"},
    {137, 137, kConsequence, "a peer refused a privileged NVLink access"},
    {139, 139, kApplication, kMediaEngine},
    {140, 140, kMemory, "an ECC error that the driver could not recover from"},
    {141, 141, kRoutine, "a fast-path error that needs no action"},
    {143, 143, kFirmware, "the GPU failed to initialise"},
    // Without its line, as from DCGM, only 149 points at the GPU that reports it. The others may be fatal
    // too.
    {144, 146, kNeedsReset, "an error in an NVLink's protocol layers"},
    {147, 148, kRoutine, "an error in an NVLink's protocol layers that needs no action"},
    {149, 149, kNvlinkUnexplained, "an NVLink went down or lost signal quality"},
    {150, 150, kNeedsReset, "the NVLink management firmware reported an error"},
    {151, 151, kFirmware, "confidential-computing keys failed to rotate"},
    {152, 153, kRoutine, "a deep-learning accelerator error that needs no action"},
    {154, 154, kNeedsReset, "the driver asks for a recovery action"},
    {155, 155, kNeedsReset, "software took an NVLink down"},
    {156, 156, kNeedsReset, "a compute unit was marked for retirement"},
    {157, 157, kRoutine, "a compute unit could not be retired"},
    {158, 158, kFirmware, "the GPU timed out fatally"},
    {159, 159, kConsequence, "the coherent link to the CPU reported an error"},
    {160, 161, kRoutine, "a memory channel was marked for retirement"},
    {162, 165, kRoutine, "the power-smoothing circuit changed state"},
    {167, 167, kBus, "a PCIe request timed out fatally"},
    {169, 169, kFirmware, "the security engine halted"},
    {171, 171, kMemory, "an uncorrectable DRAM error"},
    {172, 172, kMemory, "an uncorrectable SRAM error"},
});

constexpr std::string_view kRecovered = "an NVSwitch error that the switch recovers from";
constexpr std::string_view kPortFatal = "a fatal error on one NVSwitch port";
constexpr std::string_view kSwitchFatal = "a fatal error of the whole NVSwitch";

constexpr auto kSxids = std::to_array<XidInfo>({
    {10001, 10002, kSwitchPort, "the host could not access the NVSwitch"},
    {10003, 10003, kSwitchWhole, kSwitchFatal},
    {10004, 10005, kSwitchPort, "the NVSwitch overheated"},
    {11001, 11001, kSwitchPort, kPortFatal},
    {11004, 11004, kRoutine, kRecovered},
    {11009, 11009, kSwitchPort, kPortFatal},
    {11012, 11012, kRoutine, kRecovered},
    {11013, 11013, kSwitchPort, kPortFatal},
    {11018, 11020, kSwitchPort, kPortFatal},
    {11021, 11023, kRoutine, kRecovered},
    {12001, 12002, kSwitchPort, kPortFatal},
    {12020, 12020, kSwitchWhole, kSwitchFatal},
    {12021, 12021, kRoutine, kRecovered},
    {12022, 12022, kSwitchPort, kPortFatal},
    {12023, 12023, kRoutine, kRecovered},
    {12024, 12027, kSwitchPort, kPortFatal},
    {12028, 12028, kRoutine, kRecovered},
    {12030, 12032, kSwitchPort, kPortFatal},
    {14017, 14017, kSwitchPort, kPortFatal},
    {15001, 15001, kSwitchPort, kPortFatal},
    {15006, 15006, kSwitchPort, kPortFatal},
    {15008, 15008, kRoutine, kRecovered},
    {15009, 15010, kSwitchPort, kPortFatal},
    {15011, 15011, kRoutine, kRecovered},
    {15012, 15013, kSwitchPort, kPortFatal},
    {19047, 19048, kSwitchPort, kPortFatal},
    {19049, 19049, kRoutine, kRecovered},
    {19054, 19054, kSwitchPort, kPortFatal},
    {19055, 19055, kRoutine, kRecovered},
    {19056, 19056, kSwitchPort, kPortFatal},
    {19057, 19057, kRoutine, kRecovered},
    {19058, 19058, kSwitchPort, kPortFatal},
    {19059, 19059, kRoutine, kRecovered},
    {19060, 19061, kSwitchPort, kPortFatal},
    {19062, 19062, kRoutine, kRecovered},
    {19063, 19064, kSwitchPort, kPortFatal},
    {19065, 19065, kRoutine, kRecovered},
    {19066, 19067, kSwitchPort, kPortFatal},
    {19068, 19068, kRoutine, kRecovered},
    {19069, 19070, kSwitchPort, kPortFatal},
    {19071, 19071, kRoutine, kRecovered},
    {19084, 19084, kRoutine, kRecovered},
    {20001, 20001, kRoutine, "an NVSwitch port replayed a transfer"},
    {20009, 20009, kRoutine, kRecovered},
    {20012, 20012, kRoutine, kRecovered},
    {20034, 20034, kSwitchPort, "an NVSwitch port lost its link"},
    {22003, 22003, kSwitchWhole, kSwitchFatal},
    {22011, 22011, kSwitchWhole, kSwitchFatal},
    {22012, 22012, kSwitchPort, kPortFatal},
    {22013, 22013, kRoutine, kRecovered},
    {23001, 23017, kSwitchWhole, kSwitchFatal},
    {24001, 24003, kRoutine, kRecovered},
    {24004, 24007, kSwitchPort, kPortFatal},
});

XidInfo Find(std::span<const XidInfo> catalogue, int code) {
  const auto found = std::ranges::lower_bound(catalogue, code, {}, &XidInfo::last_code);
  if (found != catalogue.end() && found->first_code <= code) return *found;
  return {.first_code = code, .last_code = code, .meaning = "a code that is not in the catalogue"};
}

// Every GPU of a domain logs these when one link elsewhere fails. NVIDIA's catalogue says to ignore the two
// units' other error statuses.
bool IsTimeoutOfDomain(const NvlinkXid& line) {
  const auto is_not_only = [&](std::uint32_t ignored) {
    return line.error_status == 0 || (line.error_status & ~ignored) != 0;
  };
  return (line.unit.contains("SRC_TRACK") && is_not_only(0x80000002)) ||
         (line.unit.contains("REMAP") && is_not_only(0x80000300));
}

// The reasons for a link going down that point at its peer, or at software, and not at the link.
bool LinkWasTakenDown(std::uint32_t subcode) {
  constexpr auto kSubcodes = std::to_array<std::uint32_t>({15, 17, 21, 22, 32, 33, 34, 35, 36, 37, 38, 40});
  return std::ranges::binary_search(kSubcodes, subcode);
}

}  // namespace

std::span<const XidInfo> AllXids() { return kXids; }
std::span<const XidInfo> AllSxids() { return kSxids; }
XidInfo DescribeXid(int code) { return Find(kXids, code); }
XidInfo DescribeSxid(int code) { return Find(kSxids, code); }

FaultClass Classify(const NvlinkXid& line) {
  if (line.unit.contains("BER_EVENT")) return kNvlinkMarginal;

  if (!line.fatal) return IsTimeoutOfDomain(line) ? kConsequence : kRoutine;
  const std::uint32_t subcode = (line.interrupt_info >> 20U) & 0x3fU;
  if (!line.unit.contains("NETIR_LINK") || subcode == 0) return kNvlinkUnexplained;
  return LinkWasTakenDown(subcode) ? kConsequence : kNvlinkFatal;
}

}  // namespace walkdown::inline model
