// pcie.degraded. Some cards are x8 by design and idle GPUs drop to generation 1, so a link is compared with
// its own past and its peers, and a GPU's only under load.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `pcie.degraded`
/// - A device is suspected when its width or generation is below its peers' or its own past, and on replays,
///   stalls or bus errors. An idle GPU is not, and neither are cards that are all narrow.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kPcieDegraded("pcie.degraded");

CauseSpec PcieDegradedCause() {
  return {.id = kPcieDegraded,
          .texts = {.predicate = "has a degraded PCIe link",
                    .needs = "PCIe width or replay counts (DCGM, or node_exporter's pcidevice collector)",
                    .confirm = "Under load, `lspci -vv` shows LnkSta below LnkCap for this device or a "
                               "bridge above it. It does not disturb the job.",
                    .action = "Drain the host. Reboot to retrain the link; if it stays degraded, reseat the "
                              "card or its riser."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kGpuMetrics,
          .needs = {{kDcgmCounters, "DCGM_FI_DEV_PCIE_LINK_WIDTH, gauge, PCIe width (lanes)."},
                    {kDcgmCounters, "DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, PCIe replays."},
                    {kNodeExporterFlags, "--collector.pcidevice"}},
          .classes = {CauseClass::kSlowsOneRank},
          .slows = Mechanism::kNetwork,
          .remedy = {"other", Repair::kReboot, Urgency::kAfterTheJob},
          .follows_from = {{Reach::kPart, {"gpu.lost"_cause}}},
          .retest = Retest{CheckLevel::kQuick}};
}

constexpr double kReplaysPerSecond = TriggerOf(Signal::kPcieReplays).floor;
constexpr double kStalledShareOfSeconds = TriggerOf(Signal::kPcieStalls).floor;
constexpr std::size_t kBusErrorsToSuspect = 10;
// At most. A replay takes microseconds, and one that is counted may stand for a burst.
constexpr double kSecondsAReplay = 0.005;

// A snapshot becomes a curve of one point.
Curve ReadingsUnderLoad(const RuleInput& input, PartIndex part, Signal signal) {
  const bool is_gpu = input.graph[part].kind == PartKind::kGpu;
  if (input.series.CurveOf(part, signal).size() < 2) {
    const std::optional<Reading> reading = input.series.Latest(part, signal);
    const bool loaded =
        !is_gpu || input.series.Latest(part, Signal::kGpuUtilisation).value_or(Reading{}).value >= 0.5;
    return reading && loaded ? Curve{{.value = reading->value, .origin = reading->origin}} : Curve{};
  }
  Curve curve = Within(input.series.CurveOf(part, signal), input.symptom.running);
  const Curve utilisation = input.series.CurveOf(part, Signal::kGpuUtilisation);
  std::erase_if(curve, [&](const Point& point) {
    const Point* const load = PointAt(utilisation, point.to);
    return is_gpu && (load == nullptr || load->value < 0.5);
  });
  return curve;
}

void JudgeTraining(const RuleInput& input, Signal signal, std::map<PartIndex, Suspect>& suspects,
                   Judgements& out) {
  // A storage NIC may be narrower than a compute NIC, so peers share a model, or a slot on other hosts.
  const auto group_of = [&](PartIndex part) {
    const Part& known = input.graph[part];
    return std::tuple(known.kind, known.model, known.kind == PartKind::kNic ? known.pci : std::nullopt);
  };
  std::map<PartIndex, Curve> curves;
  std::map<decltype(group_of({})), std::vector<double>> levels;
  for (const PartIndex part : input.series.PartsWith(signal)) {
    if (Curve curve = ReadingsUnderLoad(input, part, signal); !curve.empty()) {
      levels[group_of(part)].push_back(curve.front().value);
      curves.emplace(part, std::move(curve));
    }
  }
  std::map<decltype(group_of({})), double> medians;  // Of the groups that are large enough to have one.
  for (const auto& [group, peers] : levels) {
    if (peers.size() > 2) medians.emplace(group, std::floor(Median(peers).value_or(0)));
  }
  for (const auto& [part, curve] : curves) {
    const auto median = medians.find(group_of(part));
    if (curve.size() > 1 || median != medians.end()) out.checked[kPcieDegraded].insert(part);
    const double usual = std::max(median == medians.end() ? 0 : median->second, curve.front().value);
    std::optional<Episode> narrow =
        FindEpisode(curve, [&](const Point& point) { return point.value < usual; });
    if (curve.size() == 1 && curve[0].value < usual) narrow = EpisodeOf(curve, 0, 1);
    if (!narrow) continue;
    Fact fact = input.Compare(Layer::kPcie, part, signal, *narrow);
    if (curve.size() == 1) fact.text += fmt::format("; its peers are at {}", Figure(usual));
    Suspect suspect = Slowing(kPcieDegraded, part, *narrow, std::move(fact));
    suspect.sign = Sign::kReported;
    // All of a job's traffic between hosts crosses both the GPU's link and the NIC's.
    suspect.effect.exposure = Exposure::kCertain;
    // Each generation doubles the speed.
    const double share =
        signal == Signal::kPcieWidth ? narrow->level / usual : std::exp2(narrow->level - usual);
    suspect.cost = Cost::OfLostShare(1 - share, fmt::format("a link at {} of its speed", Percent(share)));
    suspects.try_emplace(part, std::move(suspect));
  }
}

void JudgeCounter(const RuleInput& input, Signal signal, double floor, std::map<PartIndex, Suspect>& suspects,
                  Judgements& out) {
  for (const PartIndex part : input.series.PartsWith(signal)) {
    const Curve rates = input.Running(part, signal);
    if (rates.size() >= kSustainedPoints) out.checked[kPcieDegraded].insert(part);
    const std::optional<Episode> rise = input.Rise(part, signal, floor, TriggerOf(signal).factor);
    if (!rise) continue;
    const Fact fact = input.Compare(Layer::kPcie, part, signal, *rise);
    if (const auto known = suspects.find(part); known != suspects.end()) {
      known->second.Corroborate(fact);
    } else if (signal != Signal::kPcieStalls || input.series.Of(part, Signal::kPcieWidth).empty()) {
      // Stalls behind a link that was seen at full width come from the host, not from the link.
      Suspect& suspect = suspects.emplace(part, Slowing(kPcieDegraded, part, *rise, fact)).first->second;
      if (signal == Signal::kPcieReplays)
        suspect.cost =
            Cost::OfLostShare(rise->Peak() * kSecondsAReplay, Figure(rise->Peak()) + " replays a second");
    }
  }
}

void JudgeBusErrors(const RuleInput& input, std::map<PartIndex, Suspect>& suspects) {
  std::map<PartIndex, std::vector<const Event*>> by_part;
  for (const Event& event : input.evidence.events) {
    if (event.kind == EventKind::kPcieError && StillMatters(input, event))
      by_part[event.part].push_back(&event);
  }
  for (const auto& [part, events] : by_part) {
    if (events.size() < kBusErrorsToSuspect) continue;
    const Fact fact{
        Layer::kPcie,
        fmt::format("the kernel logged {} PCIe bus errors for {}", events.size(), Spoken(input.graph, part)),
        events.front()->origin};
    const auto [entry, added] = suspects.try_emplace(part, Suspect{.cause = kPcieDegraded,
                                                                   .part = part,
                                                                   .onset = events.front()->time,
                                                                   .until = events.back()->time,
                                                                   .effect = {.harm = Harm::kSlows},
                                                                   .facts = {fact}});
    if (!added) entry->second.Corroborate(fact);
  }
}

Judgements JudgePcie(const RuleInput& input) {
  Judgements out;
  std::map<PartIndex, Suspect> suspects;
  JudgeTraining(input, Signal::kPcieWidth, suspects, out);
  JudgeTraining(input, Signal::kPcieGeneration, suspects, out);
  JudgeCounter(input, Signal::kPcieReplays, kReplaysPerSecond, suspects, out);
  JudgeCounter(input, Signal::kPcieStalls, kStalledShareOfSeconds, suspects, out);
  JudgeBusErrors(input, suspects);
  for (auto& [part, suspect] : suspects) out.suspects.push_back(std::move(suspect));
  return out;
}

}  // namespace

Rule PcieRule() { return {{PcieDegradedCause()}, JudgePcie}; }

}  // namespace walkdown::inline diagnose
