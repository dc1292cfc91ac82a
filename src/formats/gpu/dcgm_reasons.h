// What the messages of DCGM's dcgm_errors.h say of the hardware.
#pragma once

#include <string_view>

#include "formats/gpu/gpu_state.h"

namespace walkdown::inline formats {

// What else must hold before a message accuses its GPU. Otherwise it is a symptom.
enum class DcgmScope : std::uint8_t {
  kGpu,
  kUnlessAll,    // The room, the chassis or a limit that the user set can fail several GPUs alike.
  kBesidePeers,  // Most of its peers pass the same test.
  kHost,         // It is never about one GPU.
  kHarmless,
};

struct DcgmReason {
  GpuState state;
  DcgmScope scope = DcgmScope::kBesidePeers;
  std::size_t rank = 0;  // Of several messages, the one with the lowest says the most.
  bool known = true;
};

DcgmReason ExplainDcgmMessage(std::string_view message);

}  // namespace walkdown::inline formats
