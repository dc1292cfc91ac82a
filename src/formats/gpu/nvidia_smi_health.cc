// What one reading of nvidia-smi proves, whichever form it was printed in.
#include <algorithm>

#include "base/text.h"
#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"

/// @rules What one reading of a GPU shows
/// `nvidia-smi -q`, its XML, its CSV, and one block or a `grep` of it are judged alike. Where the output
/// names no GPU, the finding names the host. In a CSV loop, an ECC count matters only if it rises. These
/// drain the host:
///
/// - `gpu.lost`: no device handle, or "GPU is lost".
/// - `gpu.driver`: `ERR!` or "Unknown Error" for both temperature and performance state, or for three
///   readings other than the fan. Also "GPU requires reset", Reset Required, or a recovery action of Reset,
///   Reboot or Drain P2P.
/// - `gpu.memory`: a volatile uncorrectable ECC count, a failed remap, the SRAM threshold, Drain and Reset,
///   60 retired pages, or a page that AMD cannot reserve.
/// - `gpu.power`, or `gpu.thermal` for heat: the power brake or a hardware slowdown.
/// - `nvswitch.error`: a fabric state of Completed with a status other than Success.
/// - `nvlink.down`: all NVLinks inactive on an SXM module whose neighbours' are up.
///
/// These do not:
///
/// - A pending remap, page retirement or repair, or AMD's deferred errors, are `gpu.memory`.
/// - 1,000 errors or 10 recoveries on a few NVLinks, in an undated `nvlink -e`, are `nvlink.degraded`.
/// - "Driver/library version mismatch" is `config.software`.
/// - Another failure of NVML, "No devices were found", two `ERR!` cells and a fabric state of In Progress are
///   quoted in an inconclusive verdict.
/// - A corrupt InfoROM, a memory bank with no spare row and five lifetime SRAM errors are warnings.
/// - `ERR!` for only the fan or the power, rows that were remapped earlier and the software power cap mean
///   nothing.

namespace walkdown::inline formats {
namespace {

// Some healthy boards cannot read their fan or their power, and a virtual machine hides one more field.
constexpr std::size_t kSmiUnreadVitalsOfHungGpu = 3;
// NVIDIA's policy on page retirement has a board returned at this many retired pages.
constexpr double kSmiRetiredPagesToReturn = 60;
// NVIDIA's RMA threshold is more than four SRAM errors in one bank. Older drivers print only the total.
constexpr double kSmiSramErrorsToWatch = 5;
// Drivers set the software thermal bit on some cool cards. No GPU slows down for heat below this.
constexpr double kSmiCoolCelsius = 68;

class SmiJudge {
 public:
  SmiJudge(const SmiBlock& block, RefIndex subject, Sink& sink)
      : block_(block), subject_(subject), sink_(sink) {}

  void Run() {
    const std::optional<SmiBlock::Entry>& refusal = block_.refusal;
    if (refusal && refusal->value.contains("lost")) {
      ReportGpuLost(subject_, "nvidia-smi: GPU is lost", refusal->line, sink_);
      return;
    }
    if (refusal) Report(kGpuNeedsReset, *refusal);
    const bool answers = JudgeVitals() && !refusal;
    JudgeMemory();
    JudgeRecovery();
    if (answers) JudgeFabric();
    if (sink_.ref(subject_).kind == RefKind::kHost) JudgeSignalsOfUnnamedGpu();
  }

 private:
  void Report(const GpuState& state, const SmiBlock::Entry& entry) {
    ReportGpuState(state, subject_, entry.Quote(), entry.line, sink_);
  }

  void ReportAtLeast(double least, SmiKey key, const GpuState& state) {
    const std::vector<SmiBlock::Entry> entries = block_.All(key);
    const auto found =
        std::ranges::find_if(entries, [&](const auto& entry) { return entry.Number() >= least; });
    if (found != entries.end()) Report(state, *found);
  }

  // Whether the GPU answers.
  bool JudgeVitals() {
    const auto unread = [](const SmiBlock::Entry& entry) {
      return entry.value == "ERR!" || entry.value == "Unknown Error";
    };
    std::vector<std::string> quotes;
    std::uint32_t line = 0;
    for (const auto& [field, entry] : block_.entries) {
      if (field->key < SmiKey::kFan || field->key > SmiKey::kVital || !unread(entry)) continue;
      quotes.push_back(entry.Quote());
      if (line == 0) line = entry.line;
    }
    const std::size_t vitals = quotes.size() - (unread(block_.At(SmiKey::kFan)) ? 1U : 0U);
    const bool hung = vitals >= kSmiUnreadVitalsOfHungGpu || (unread(block_.At(SmiKey::kTemperature)) &&
                                                              unread(block_.At(SmiKey::kPerformanceState)));
    if (quotes.size() > 1) {
      ReportGpuState({"gpu.driver"_cause, hung ? Weight::kProof : Weight::kSymptom,
                      hung ? "does not answer its driver" : "gives errors in place of some readings"},
                     subject_, Join(quotes, ", "), line, sink_);
    }
    return !hung;
  }

  void JudgeMemory() {
    constexpr CauseId kCause = "gpu.memory"_cause;
    ReportAtLeast(1, SmiKey::kBeyondRepair,
                  {kCause, Weight::kProof, "has memory errors that no reset repairs"});
    ReportAtLeast(1, SmiKey::kVolatileErrors, kGpuCountsUncorrectable);
    ReportAtLeast(1, SmiKey::kRepairPending, kGpuPagesPending);
    ReportAtLeast(
        1, SmiKey::kUndatedErrors,
        {kCause, Weight::kSymptom, "has had uncorrectable ECC errors, perhaps before its last reset"});
    if (block_.All(SmiKey::kBeyondRepair).empty()) {
      ReportAtLeast(kSmiSramErrorsToWatch, SmiKey::kLifetimeSramErrors,
                    {kCause, Weight::kWarning, "has had repeated uncorrectable SRAM errors"});
    }
    if (block_.At(SmiKey::kRemapFailure).Number() == 0)
      ReportAtLeast(1, SmiKey::kFullBanks, {kCause, Weight::kWarning, "has a memory bank with no spare row"});

    double retired = 0;
    std::vector<std::string> quotes;
    for (const SmiBlock::Entry& entry : block_.All(SmiKey::kRetiredPages)) {
      retired += entry.Number();
      quotes.push_back(entry.Quote());
    }
    if (retired >= kSmiRetiredPagesToReturn) {
      ReportGpuState({kCause, Weight::kProof, "has retired so many memory pages that it should be returned"},
                     subject_, Join(quotes, ", "), block_.At(SmiKey::kRetiredPages).line, sink_);
    }
  }

  void JudgeRecovery() {
    // The driver asks for this after it has taken faulty memory out of use.
    constexpr GpuState kOfflined{"gpu.memory"_cause, Weight::kProof, "asks to be drained and reset"};
    ReportAtLeast(1, SmiKey::kResetRequired, kGpuNeedsReset);
    ReportAtLeast(1, SmiKey::kDrainAndReset, kOfflined);
    const SmiBlock::Entry action = block_.At(SmiKey::kRecoveryAction);
    const std::string asked = Lower(action.value);
    if (asked == "drain and reset") {
      Report(kOfflined, action);
    } else if (asked == "reset" || asked == "gpu reset" || asked == "drain p2p") {
      Report(kGpuNeedsReset, action);
    } else if (asked.ends_with("reboot")) {
      Report({"gpu.driver"_cause, Weight::kProof, "requires a reboot of the host"}, action);
    }
  }

  // Fabric Manager registers each GPU, so a failure is the host's.
  void JudgeFabric() {
    constexpr CauseId kCause = "nvswitch.error"_cause;
    const SmiBlock::Entry state = block_.At(SmiKey::kFabricState);
    const SmiBlock::Entry status = block_.At(SmiKey::kFabricStatus);
    const bool failed =
        !status.value.empty() && !ContainsAny(Lower(status.value), {"success", "n/a", "not supported"});
    if (state.value == "Completed" && failed) {
      ReportGpuState({kCause, Weight::kProof, "could not join the NVLink fabric"}, sink_.Ref({}, status.line),
                     state.Quote() + ", " + status.Quote(), status.line, sink_);
    } else if (state.value == "In Progress" || state.value == "Not Started") {
      ReportGpuState({kCause, Weight::kSymptom, "has not joined the NVLink fabric"},
                     sink_.Ref({}, state.line), state.Quote(), state.line, sink_);
    }
    const SmiBlock::Entry summary = block_.At(SmiKey::kFabricSummary);
    const SmiBlock::Entry bandwidth = block_.At(SmiKey::kFabricBandwidth);
    if (summary.value == "Unhealthy") {
      // Where the GPU's domain is known, the event names it.
      if (sink_.ref(subject_).kind == RefKind::kGpu) {
        const EventDetail event{.kind = EventKind::kFabricError,
                                .text = "nvidia-smi: fabric health is Unhealthy"};
        sink_.Add<EventDetail>({event, subject_, {}, summary.line});
      }
      Report({kCause, Weight::kSymptom, "finds its NVLink fabric unhealthy"}, summary);
    } else if (bandwidth.value == "Degraded") {
      Report({"nvlink.degraded"_cause, Weight::kSymptom, "has less than its full NVLink bandwidth"},
             bandwidth);
    }
  }

  void JudgeSignalsOfUnnamedGpu() {
    ReportAtLeast(1, SmiKey::kRemapFailure,
                  {"gpu.memory"_cause, Weight::kProof, "could not remap a faulty memory row"});
    // The next GPU's "No" would read as a recovery, so only a "Yes" is kept.
    if (const SmiBlock::Entry pending = block_.At(SmiKey::kRemapPending); pending.Number() > 0)
      sink_.Sample(subject_, Signal::kRemapPending, 1, pending.line);

    const SmiBlock::Entry reason = block_.reason.value_or(SmiBlock::Entry{});
    const auto active = [&](std::uint64_t bit) { return (block_.reasons & bit) != 0; };
    const double celsius = ParseSmiValue(block_.At(SmiKey::kTemperature).value).value_or(kSmiCoolCelsius);
    if (active(kThrottlePowerBrake)) {
      Report(kGpuBraked, reason);
    } else if (active(kThrottleHardwareThermal)) {
      Report(kGpuOverheats, reason);
    } else if (active(kThrottleSoftwareThermal) && !block_.idle && celsius >= kSmiCoolCelsius) {
      Report({kGpuOverheats.cause, Weight::kMinor, kGpuOverheats.predicate}, reason);
    } else if (active(kThrottleHardwareSlowdown)) {
      Report({"gpu.power"_cause, Weight::kProof, "is in a hardware slowdown"}, reason);
    }
  }

  const SmiBlock& block_;
  RefIndex subject_;
  Sink& sink_;
};

}  // namespace

void JudgeSmiBlock(const SmiBlock& block, RefIndex subject, Sink& sink) {
  SmiJudge(block, subject, sink).Run();
}

}  // namespace walkdown::inline formats
