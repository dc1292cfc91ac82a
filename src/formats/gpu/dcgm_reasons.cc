#include "formats/gpu/dcgm_reasons.h"

#include <deque>

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

// DCGM's targets are set per model, and healthy boards differ from each other by a few percent.
constexpr double kDcgmNarrowMissShare = 0.95;

struct DcgmReasonRow {
  const char* pattern;  // Over the message in lower case and without spaces, since dcgmi wraps in mid-word.
  DcgmScope scope;
  GpuState state;
};

constexpr auto kDcgmReasonRows = [] {
  using enum DcgmScope;
  using enum Weight;
  constexpr CauseId kOfMemory = "gpu.memory"_cause;
  constexpr CauseId kOfSwitch = "nvswitch.error"_cause;
  constexpr CauseId kOfSoftware = "config.software"_cause;
  return std::to_array<DcgmReasonRow>({
      {"fallenoffthebus|gpuislost", kGpu, {"gpu.lost"_cause, kProof, "fell off the bus"}},
      {"remappingfailed|remapfailure", kGpu, {kOfMemory, kProof, "could not remap a faulty memory row"}},
      {"uncontained|double-?bit|uncorrectableecc|ecc_dbe|togetherwithadbe|ormoreretiredpages|excessof\\d+"
       "retired|"
       "memorymismatch|sram.{0,30}threshold.{0,20}exceed|exceed.{0,30}sram",
       kGpu,
       {kOfMemory, kProof, "has an uncorrectable memory error"}},
      {"remappings?(?:are|is)pending|pendingretiredpage|pendingpageretire|rowswereremapped",
       kGpu,
       {kOfMemory, kMinor, "needs a reset to remap or retire faulty memory"}},
      {"requires?a?reset", kGpu, kGpuNeedsReset},
      {"faultymemoryelements|nan-valuememory|miscompare",
       kUnlessAll,
       {"gpu.diagnostic"_cause, kProof, "computed wrong values in a diagnostic"}},
      {"power_?brake", kUnlessAll, kGpuBraked},
      {"thermal_?violation|thermal_?slowdown|[hs]w_thermal|maximumallowedtemperature", kUnlessAll,
       kGpuOverheats},
      {"nonfatalerrorsonnvswitch", kHost, {kOfSwitch, kWarning, "has an NVSwitch with non-fatal errors"}},
      {"fatalerrorsonnvswitch|fatalnvswitch",
       kHost,
       {kOfSwitch, kProof, "has an NVSwitch with a fatal error"}},
      {"nvswitch.{0,40}(?:down|areupoutof)|fabricmanager|fabricstate|fabricprobe",
       kHost,
       {kOfSwitch, kSymptom, "has an NVLink fabric that is not fully up"}},
      // DCGM also says this of cards that have no bridge.
      {"link\\d+iscurrentlydown|nvlinksareupoutof",
       kBesidePeers,
       {"nvlink.down"_cause, kProof, "has an NVLink that is down"}},
      {"nvlinkerrors|(?:effective|symbol)ber",
       kUnlessAll,
       {"nvlink.degraded"_cause, kProof, "has NVLink errors"}},
      {"pcie_?replay", kUnlessAll, {"pcie.degraded"_cause, kProof, "has PCIe replays"}},
      {"runningatpcilink", kBesidePeers, {"pcie.degraded"_cause, kProof, "has a slow or narrow PCIe link"}},
      {"enforcedpowerlimit", kBesidePeers, {"gpu.power"_cause, kMinor, "has its power limit set too low"}},
      {"cannotopenlibrary|driveronthe(?:deny|black)list|cannotgetpointer|versionmismatch|"
       "versionisinsufficient|"
       "notbetweentherequiredversions",
       kHost,
       {kOfSoftware, kMinor, "has a driver or libraries that do not fit DCGM's diagnostic"}},
      // Another process on one GPU fails that GPU alone.
      {"outofmemory|(?:couldn.{1,3}t|cannot)allocate|busyorunavailable|mcutil|graphics(?:processes|contexts)|"
       "persistencemode|environmentvariable|permissions|couldnotbeaccessed|hostengine|abortedearly|"
       "numberofdevices",
       kHost,
       {kOfSoftware, kSymptom, "is not set up or not idle for DCGM's diagnostic"}},
      {"corruptinforom|^inforom", kGpu, kGpuInforomCorrupt},
      {"single-bit|ecc_sbe", kGpu, {kOfMemory, kWarning, "has many corrected memory errors"}},
      {"^pageretirement", kGpu, {kOfMemory, kMinor, "has a pending or failed remap"}},
      // A busy GPU reaches its power cap, and IMEX runs only in a domain of several hosts.
      {"duetopowerviolation|imex", kHarmless, {}},
  });
}();

bool IsDcgmNarrowMiss(std::string_view squeezed) {
  static const Pattern kMiss(
      R"((\d+\.\d+)(?:didnot(?:reach|exceed).*?of|gb/s,failingtomeet|[a-z_]+forgpu\d+whichisbelowthethreshold)(\d+\.\d+))");
  const auto miss = kMiss.Find(squeezed);
  // A paste may end before the target, and then nothing shows that the miss is wide.
  if (!miss) return ContainsAny(squeezed, {"didnotreach", "didnotexceed", "onlyachieved"});
  return ParseDouble((*miss)[1]).value_or(0) >= kDcgmNarrowMissShare * ParseDouble((*miss)[2]).value_or(0);
}

}  // namespace

DcgmReason ExplainDcgmMessage(std::string_view message) {
  static const std::deque<Pattern> kCompiled = [] {
    std::deque<Pattern> patterns;
    for (const DcgmReasonRow& row : kDcgmReasonRows) patterns.emplace_back(row.pattern);
    return patterns;
  }();
  std::string squeezed = Lower(message);
  std::erase_if(squeezed, IsSpace);
  std::size_t rank = 0;
  for (const DcgmReasonRow& row : kDcgmReasonRows) {
    if (kCompiled[rank].Find(squeezed)) return {row.state, row.scope, rank};
    ++rank;
  }
  if (IsDcgmNarrowMiss(squeezed))
    return {.state = {"gpu.diagnostic"_cause, Weight::kMinor, "missed a diagnostic's performance target"},
            .rank = rank + 1};
  return {
      .state = {"gpu.diagnostic"_cause, Weight::kProof, "failed a diagnostic"}, .rank = rank, .known = false};
}

}  // namespace walkdown::inline formats
