#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace walkdown::inline model {

// What an Xid or SXid says about who is at fault.
enum class FaultClass : std::uint8_t {
  kUnknown,      // Not in the catalogue: shown, and never grounds for an accusation.
  kRoutine,      // Needs no action.
  kConsequence,  // Follows another fault, on this GPU or a peer.
  kApplication,
  kMemory,
  kBus,
  kFirmware,
  kPower,
  kNvlinkFatal,
  kNvlinkUnexplained,  // Fatal with no reason given, as a failure elsewhere in the domain also looks.
  kNvlinkMarginal,
  kSwitchPort,   // Fatal for one NVSwitch port, so the GPU behind it may be the cause.
  kSwitchWhole,  // Fatal for the whole NVSwitch.
  kContained,    // A memory error that ends one application, and leaves the GPU usable.
  kNeedsReset,   // The GPU asks for a reset or a reboot, and does not say why.
};

// A memory row waits for the next reset to be remapped.
inline constexpr int kXidRowMarked = 63;

struct XidInfo {
  int first_code = 0;
  int last_code = 0;
  FaultClass fault = FaultClass::kUnknown;
  std::string_view meaning;
};

std::span<const XidInfo> AllXids();
std::span<const XidInfo> AllSxids();
XidInfo DescribeXid(int code);
XidInfo DescribeSxid(int code);

// The fields of one line of Xid 144 to 150, whose severity belongs to the line and not to the code.
struct NvlinkXid {
  std::string_view unit;
  bool fatal = false;
  std::uint32_t interrupt_info = 0;
  std::uint32_t error_status = 0;  // 0 when the line is cut before it.
};
FaultClass Classify(const NvlinkXid& line);

}  // namespace walkdown::inline model
