// link.errors. Bad frames are counted by the receiver, which may be the healthy end, so the suspect is the
// whole link. Sequence errors are counted by senders wherever on the path the loss is, and only corroborate.
#include <fmt/format.h>

#include <algorithm>

#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `link.errors`
/// - A link is suspected on {kErrorsToSuspect} or more bad frames or symbols at either end. Corrected bits
///   are not enough, and neither are a sender's retransmissions.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kLinkErrors("link.errors");

// A link counts errors as it goes down.
CauseSpec LinkErrorsCause() {
  return {.id = kLinkErrors,
          .texts = {.predicate = "is corrupting frames",
                    .needs = "CRC, FCS or symbol error counters over time, from NICs and switch ports",
                    .confirm = "Read the error counters at both ends twice, a minute apart, under load: they "
                               "rise on this link only. It does not disturb the job.",
                    .action = "Take the link out of service. Clean and reseat both ends, then swap one optic "
                              "at a time, then the cable."},
          .owner = Owner::kNetwork,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {kEthtoolCollector, kRdmaCounters, kInterfacesModule},
          .classes = {CauseClass::kSlowsOneRank, CauseClass::kDropsPackets},
          .slows = Mechanism::kNetwork,
          .remedy = {"fabric", Repair::kTicket, Urgency::kAfterTheJob},
          .follows_from = {{Reach::kPart, {"link.down"_cause, "link.flap"_cause}},
                           {Reach::kDevice, {"switch.down"_cause}}},
          .retest = Retest{.between_hosts = true}};
}

constexpr double kErrorsPerSecond = TriggerOf(Signal::kFrameErrors).floor;
// A reseated cable or a reboot at the far end gives a handful.
constexpr double kErrorsToSuspect = 20;
constexpr double kErrorsOverOwnPast = TriggerOf(Signal::kFrameErrors).factor;

struct Light {
  Reading weakest;
  double others_dbm = 0;
  std::optional<double> floor_dbm;

  // Lanes of one module lie within about 4 dB of each other.
  bool IsWeak() const { return weakest.value < floor_dbm || weakest.value < others_dbm - 5; }
};

std::optional<Light> ReadLight(const RuleInput& input, PartIndex end, Signal power, Signal floor) {
  std::vector<Reading> lanes;
  for (const Series& lane : input.series.Of(end, power))
    lanes.push_back({.value = lane.values.back(), .origin = lane.origins.back()});
  if (lanes.empty()) return std::nullopt;
  std::ranges::stable_sort(lanes, {}, &Reading::value);
  Light light{.weakest = lanes.front(), .others_dbm = lanes[lanes.size() / 2].value};
  if (const std::optional<Reading> threshold = input.series.Latest(end, floor))
    light.floor_dbm = threshold->value;
  return light;
}

// A weak transmitter singles out its optic. Weak light at a receiver may also be the fibre.
void AddOptics(const RuleInput& input, Suspect& suspect) {
  for (const PartIndex end : input.graph.Ends(suspect.part)) {
    for (const auto& [power, floor] : {std::pair(Signal::kTxPower, Signal::kTxPowerFloor),
                                       std::pair(Signal::kRxPower, Signal::kRxPowerFloor)}) {
      const std::optional<Light> light = ReadLight(input, end, power, floor);
      if (!light || (!light->IsWeak() && power == Signal::kTxPower)) continue;
      suspect.facts.push_back(
          {Layer::kOptic,
           fmt::format(
               "{} on the weakest lane of {} is {}{:.1f} dBm; its other lanes are at {:.1f} dBm{}",
               Describe(power).name, Spoken(input.graph, end), light->IsWeak() ? "low, " : "normal, ",
               light->weakest.value, light->others_dbm,
               light->floor_dbm ? fmt::format(" and it warns below {:.1f} dBm", *light->floor_dbm) : ""),
           light->weakest.origin});
      suspect.supports.Add(Support::kSecondSignal, light->IsWeak());
      if (light->IsWeak() && power == Signal::kTxPower) suspect.suspect_end = end;
    }
  }
}

// A lost packet is resent with all that followed it, at a lowered rate. One that is the last of its message
// is missed only at the timeout, which NCCL sets to 4.3 s.
Cost CostOfLoss(double frames, std::optional<double> timeouts) {
  constexpr double kSecondsAResend = 0.025;
  constexpr double kSecondsATimeout = 4.3;
  constexpr double kLastOfItsMessage = 1.0 / 30;
  return Cost::OfLostShare(
      frames * kSecondsAResend + timeouts.value_or(frames * kLastOfItsMessage) * kSecondsATimeout,
      fmt::format(
          "{} bad frames a second{}", Figure(frames),
          timeouts ? fmt::format(" with {} timeouts", *timeouts > 0 ? Figure(*timeouts) : "no") : ""));
}

// Of the senders that count them, the most that one had in this time.
std::optional<double> TimeoutsASecond(const RuleInput& input, const Interval& span) {
  std::optional<double> most;
  for (const PartIndex nic : input.path.nics()) {
    const Curve timeouts = input.Running(nic, Signal::kAckTimeouts);
    // This one counts its losses, and not its timeouts.
    if (timeouts.empty() && input.Running(nic, Signal::kSequenceErrors).size() >= kSustainedPoints)
      return std::nullopt;
    most = std::max(most, MeanWithin(timeouts, span));
  }
  return most;
}

void AddRetransmissions(const RuleInput& input, Suspect& suspect) {
  const auto sender = input.RiseOnJobNics(Signal::kSequenceErrors, kErrorsPerSecond, suspect.onset);
  if (sender) {
    suspect.via = sender->first;
    suspect.Corroborate(input.Compare(Layer::kNic, sender->first, Signal::kSequenceErrors, sender->second));
    // A sequence error is mended within a round trip. A timeout leaves the connection idle for far longer.
    const auto timeouts =
        FindRise(input.Running(sender->first, Signal::kAckTimeouts), kErrorsPerSecond, kErrorsOverOwnPast);
    if (timeouts && Coincide(timeouts->Onset(), suspect.onset)) {
      suspect.effect.exposure = Exposure::kCertain;
      suspect.facts.push_back(input.Compare(Layer::kNic, sender->first, Signal::kAckTimeouts, *timeouts));
    }
    return;
  }
  // Every frame that the job loses makes one of its senders count an error.
  const auto counted = [&](PartIndex nic) { return !input.Running(nic, Signal::kSequenceErrors).empty(); };
  const auto quiet = [&](PartIndex nic) {
    return Total(input.Running(nic, Signal::kSequenceErrors)) < kErrorsToSuspect / 2;
  };
  const std::set<PartIndex>& nics = input.path.nics();
  if (!input.graph.HostOf(suspect.part) && !nics.empty() && std::ranges::all_of(nics, counted) &&
      std::ranges::all_of(nics, quiet))
    suspect.effect.exposure = Exposure::kSpared;
}

Judgements JudgeLinkErrors(const RuleInput& input) {
  Judgements out;
  std::map<PartIndex, Suspect> by_link;
  for (const Signal signal : {Signal::kFrameErrors, Signal::kSymbolErrors}) {
    for (const PartIndex end : input.series.PartsWith(signal)) {
      const Curve rates = input.Running(end, signal);
      if (rates.size() >= kSustainedPoints) out.checked[kLinkErrors].insert(end);
      const std::optional<Episode> rise = input.Rise(end, signal, kErrorsPerSecond, kErrorsOverOwnPast);
      if (!rise || Total(Within(input.series.CurveOf(end, signal), rise->span)) < kErrorsToSuspect) continue;

      const PartIndex link = input.LinkAt(end, rise->span.from);
      Suspect suspect =
          Slowing(kLinkErrors, link, *rise, input.Compare(LayerOfEnd(input.graph, end), end, signal, *rise));
      // Bad frames end a job only by making a transfer run out of retries.
      if (!rise->standing && (input.errors.AnyTransfer() || input.symptom.fatal.all.empty()))
        suspect.effect.harm = Harm::kStopsOrSlows;
      const bool sender_seen =
          input.RiseOnJobNics(Signal::kSequenceErrors, kErrorsPerSecond, rise->Onset()).has_value();
      suspect.cost =
          CostOfLoss(rise->Peak(), sender_seen ? TimeoutsASecond(input, rise->span) : std::nullopt);
      const Curve corrected = input.Running(end, Signal::kCorrectedBits);
      if (const auto strain = FindRise(
              corrected, 100 * MeanWithin(corrected, {.to = rise->span.from - 1min}).value_or(0) + 1, 100);
          strain && !strain->standing) {
        suspect.facts.push_back(
            input.Compare(LayerOfEnd(input.graph, end), end, Signal::kCorrectedBits, *strain));
      }
      // A link can be chronically bad in one direction and newly bad in the other.
      const auto [entry, added] = by_link.try_emplace(link, suspect);
      if (!added && suspect.onset && !entry->second.onset) entry->second = std::move(suspect);
    }
  }
  for (auto& [link, suspect] : by_link) {
    AddRetransmissions(input, suspect);
    AddOptics(input, suspect);
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule LinkErrorsRule() { return {{LinkErrorsCause()}, JudgeLinkErrors}; }

}  // namespace walkdown::inline diagnose
