// What the readers of the vendors' tools share: how a state of one GPU is reported.
#pragma once

#include <string>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

struct GpuState {
  CauseId cause;
  Weight weight = Weight::kProof;
  std::string_view predicate;  // It follows a GPU's name.
};

// Loading the driver or resetting the GPU clears these counts, so the GPU has not been reset since.
inline constexpr GpuState kGpuCountsUncorrectable{"gpu.memory"_cause, Weight::kProof,
                                                  "has had uncorrectable ECC errors since its last reset"};
inline constexpr GpuState kGpuPagesPending{"gpu.memory"_cause, Weight::kMinor,
                                           "needs a reset to retire its pending bad memory"};
inline constexpr GpuState kGpuNeedsReset{"gpu.driver"_cause, Weight::kProof, "requires a reset"};
inline constexpr GpuState kGpuInforomCorrupt{"gpu.driver"_cause, Weight::kWarning, "has a corrupt InfoROM"};
inline constexpr GpuState kGpuBraked{"gpu.power"_cause, Weight::kProof,
                                     "is throttled by the hardware power brake"};
inline constexpr GpuState kGpuOverheats{"gpu.thermal"_cause, Weight::kProof, "is slowed down by heat"};

// The GPU with these keys, or its host when there are none.
RefIndex GpuOrItsHost(PartRef keys, std::uint32_t line, Sink& sink);

// `subject` is a GPU, or the host of one that the output does not name.
void ReportGpuState(const GpuState& state, RefIndex subject, std::string_view words, std::uint32_t line,
                    Sink& sink);
void ReportGpuLost(RefIndex subject, std::string_view words, std::uint32_t line, Sink& sink);
// For a listing of all the host's GPUs. It adds nothing if the command picked some of them.
void ReportGpusListed(std::size_t count, std::uint32_t line, Sink& sink);

// A line without its indentation, and without the marks of a quotation in a mail or a chat.
std::string_view GpuToolText(std::string_view line);

}  // namespace walkdown::inline formats
