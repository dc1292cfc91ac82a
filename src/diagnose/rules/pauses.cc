// nic.pause_storm. Pause spreads through every tier to innocent hosts. Its origin is the NIC that sends it:
// a NIC never passes on the pause that it receives.
#include <fmt/format.h>

#include "diagnose/rules/registry.h"

namespace walkdown {
namespace {

// Bursts on a healthy lossless fabric pause a port for up to about 1% of the time.
constexpr double kPausedShare = 0.025;
// A port that is paused this long has lost that share of its bandwidth, whatever else is seen.
constexpr double kCripplingShare = 0.1;
constexpr double kOverOwnPast = 4;

}  // namespace

void JudgePauses(const Scene& scene, Judgements& out) {
  for (const PartIndex nic : scene.graph.OfKind(PartKind::kNic)) {
    std::vector<std::pair<PartIndex, Signal>> views{{nic, Signal::kPauseSent}};
    if (const std::optional<PartIndex> port = scene.graph.FarEnd(nic))
      views.emplace_back(*port, Signal::kPauseReceived);
    std::optional<Suspect> suspect;
    for (const auto& [end, signal] : views) {
      const Curve paused = scene.Running(end, signal);
      if (paused.size() >= kSustainedPoints) out.checked[Cause::kNicPauseStorm].insert(nic);
      const std::optional<Episode> storm = FindRise(paused, kPausedShare, kOverOwnPast);
      if (!storm) continue;
      const Fact fact = scene.Compare(LayerOfEnd(scene.graph, end), end, signal, *storm);
      if (suspect) {
        suspect->Corroborate(fact);
      } else {
        suspect = Slowing(Cause::kNicPauseStorm, nic, *storm, fact);
        suspect->always_harms = storm->level >= kCripplingShare;
        suspect->can_stop = storm->level >= 0.9;
      }
    }
    if (!suspect) continue;
    if (const auto victim = scene.RiseOnJobNics(Signal::kPauseReceived, kPausedShare, suspect->onset)) {
      suspect->Corroborate(scene.Compare(Layer::kNic, victim->first, Signal::kPauseReceived, victim->second));
    }
    out.suspects.push_back(std::move(*suspect));
  }
}

}  // namespace walkdown
