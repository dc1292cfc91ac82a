// nic.pause_storm. Pause spreads through every tier to innocent hosts. Its origin is the NIC that sends it:
// a NIC never passes on the pause that it receives.

#include <fmt/format.h>

#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `nic.pause_storm`
/// - A NIC is suspected when it sends pause 2.5% of the time, or trips its switch's PFC watchdog. NICs that
///   receive pause are victims.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kNicPauseStorm("nic.pause_storm");

// A NIC that cannot empty its buffers into the host pauses the fabric.
CauseSpec NicPauseStormCause() {
  return {.id = kNicPauseStorm,
          .texts = {.predicate = "is pausing the fabric",
                    .needs = "PFC pause durations (node_exporter's ethtool collector, or the switch)",
                    .confirm = "Run `ethtool -S` twice on this NIC: its tx pause duration grows while its "
                               "peers' does not. It does not disturb the job.",
                    .action = "Drain this host only; the hosts that receive pauses are victims. Check its "
                              "PCIe link and NIC firmware."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {kEthtoolCollector},
          .classes = {CauseClass::kSlowsOneRank},
          .slows = Mechanism::kNetwork,
          .remedy = {"fabric", Repair::kReboot, Urgency::kAfterTheJob},
          .follows_from = {{Reach::kDevice, {"pcie.degraded"_cause}}}};
}

// A port that is paused this long has lost that share of its bandwidth, whatever else is seen.
constexpr double kCripplingShare = 0.1;

// A switch's watchdog fires when a queue has been paused without a break for some 100 ms.
std::optional<Fact> WatchdogStorm(const RuleInput& input, PartIndex port) {
  const std::optional<Reading> storm = input.series.Latest(port, Signal::kPauseStorm);
  if (!storm || storm->value == 0) return std::nullopt;
  return Fact{Layer::kPort, fmt::format("the PFC watchdog of {} reports a storm", Spoken(input.graph, port)),
              storm->origin};
}

void AddSwitchView(const RuleInput& input, PartIndex nic, PartIndex port, std::optional<Suspect>& suspect) {
  const std::optional<Fact> storm = WatchdogStorm(input, port);
  if (storm && suspect) suspect->Corroborate(*storm);
  if (storm && !suspect) {
    suspect = Suspect{.cause = kNicPauseStorm,
                      .part = nic,
                      .sign = Sign::kReported,
                      .effect = {.harm = Harm::kStopsOrSlows, .exposure = Exposure::kCertain},
                      .facts = {*storm}};
  }
  if (const auto frames = suspect ? input.Rise(port, Signal::kPauseFramesReceived) : std::nullopt)
    suspect->Corroborate(input.Compare(Layer::kPort, port, Signal::kPauseFramesReceived, *frames));
}

Judgements JudgePauses(const RuleInput& input) {
  Judgements out;
  for (const PartIndex nic : input.graph.OfKind(PartKind::kNic)) {
    std::vector<std::pair<PartIndex, Signal>> views{{nic, Signal::kPauseSent}};
    if (const std::optional<PartIndex> port = input.graph.FarEnd(nic))
      views.emplace_back(*port, Signal::kPauseReceived);
    std::optional<Suspect> suspect;
    for (const auto& [end, signal] : views) {
      const Curve paused = input.Running(end, signal);
      if (paused.size() >= kSustainedPoints) out.checked[kNicPauseStorm].insert(nic);
      std::optional<Episode> storm = input.Rise(end, signal);
      const bool faint = !storm;
      if (faint) storm = input.FaintRise(end, signal);
      if (!storm) continue;
      const Fact fact = input.Compare(LayerOfEnd(input.graph, end), end, signal, *storm);
      if (suspect) {
        suspect->Corroborate(fact);
      } else {
        suspect = Slowing(kNicPauseStorm, nic, *storm, fact);
        suspect->effect.exposure = CertainIf(storm->level >= kCripplingShare);
        suspect->effect.nature = FaultIf(!faint);
        // Senders take as long again to regain their rate.
        suspect->cost = Cost::OfLostShare(2 * storm->Peak(),
                                          fmt::format("pausing for {} of the time", Percent(storm->Peak())));
        if (storm->level >= 0.9) suspect->effect.harm = Harm::kStopsOrSlows;
      }
    }
    if (views.size() > 1) AddSwitchView(input, nic, views.back().first, suspect);
    if (!suspect) continue;
    if (const auto victim = input.RiseOnJobNics(Signal::kPauseReceived,
                                                TriggerOf(Signal::kPauseReceived).floor, suspect->onset)) {
      suspect->Corroborate(input.Compare(Layer::kNic, victim->first, Signal::kPauseReceived, victim->second));
    }
    out.suspects.push_back(std::move(*suspect));
  }
  for (const PartIndex port : input.series.PartsWith(Signal::kPauseStorm)) {
    if (const std::optional<Fact> storm =
            input.graph.FarEnd(port) ? std::nullopt : WatchdogStorm(input, port))
      out.leads.push_back({fmt::format(
          "No source says who sends the pauses when {}. Add that switch's LLDP neighbours.", storm->text)});
  }
  return out;
}

}  // namespace

Rule PausesRule() { return {{NicPauseStormCause()}, JudgePauses}; }

}  // namespace walkdown::inline diagnose
