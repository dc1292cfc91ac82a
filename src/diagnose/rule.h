// Stage 3: what a rule sees, and what it answers. For each of its causes a rule raises suspects, marks the
// parts it could check, or does neither, which means "unknown".
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "diagnose/episode.h"
#include "diagnose/fact.h"
#include "diagnose/localise/job_path.h"
#include "diagnose/localise/lateness.h"
#include "diagnose/suspect.h"
#include "diagnose/symptom/error_index.h"
#include "diagnose/symptom/symptom.h"
#include "diagnose/triggers.h"

namespace walkdown::inline diagnose {

// Two events this far apart are still one incident: scrapes come every 30 to 60 s, and NCCL takes about
// 30 s to give up on a peer.
inline constexpr Duration kSameMoment = 150s;

// A sign of trouble that leads to no part.
struct Lead {
  std::string text;
  std::optional<CauseClass> unless;  // A suspect of this class accounts for it.
};

// Something is wrong that may be this cause, and it names no part. The verdict quotes it and is not healthy.
struct Doubt {
  CauseId cause;
  Fact fact;
};

struct Judgements {
  std::vector<Suspect> suspects;
  std::map<CauseId, std::set<PartIndex>> checked;
  std::vector<Lead> leads;
  std::vector<Doubt> doubts;

  void Add(Judgements more);
};

class Catalogue;

// The parts in use that have one signal. When many of them move together, each is compared with all the rest.
struct PeerLevels {
  struct Peer {
    PartIndex part{};
    Curve curve;
    std::optional<double> level;  // Over `span`.
  };

  std::optional<Signal> signal;
  std::optional<Interval> span;
  std::vector<Peer> peers;
};

struct RuleInput {
  const Evidence& evidence;
  const Graph& graph;
  const SeriesStore& series;
  const Symptom& symptom;
  const Lateness& lateness;
  const JobPath& path;
  const Catalogue& catalogue;
  mutable PeerLevels last_peers{};  // Of the last call of Peers.
  ErrorIndex errors{evidence, symptom.fatal};

  // The part's curve while the work ran, and a little past its stop.
  Curve Running(PartIndex part, Signal signal) const;
  // Where the counter ran at `floor` or more: FindRise while the work ran, or the rate between a few
  // snapshots.
  std::optional<Episode> Rise(PartIndex part, Signal signal, double floor, double factor) const;
  // The same, at the signal's trigger.
  std::optional<Episode> Rise(PartIndex part, Signal signal) const {
    return Rise(part, signal, TriggerOf(signal).floor, TriggerOf(signal).factor);
  }
  // For a share of the time: a rise below its trigger, that came with a slowdown as faint as itself.
  std::optional<Episode> FaintRise(PartIndex part, Signal signal) const;
  // Whether a time is recent enough to matter. An unknown one may be.
  bool IsCurrent(std::optional<Time> time) const;
  // Whether the work slowed at about that time.
  bool SlowedAt(std::optional<Time> time) const;
  // The link in a NIC or port at that time; the NIC or port itself when its far end is unknown.
  PartIndex LinkAt(PartIndex end, std::optional<Time> at) const;
  // The median over the other parts that have this signal and are in use, with their number.
  std::pair<double, std::size_t> Peers(PartIndex part, Signal signal, const Interval& span) const;
  // "bad frames received on leaf12:swp33 rose from 0/s to 310/s; 63 peers are at 0/s"
  Fact Compare(Layer layer, PartIndex part, Signal signal, const Episode& episode) const;
  // The NIC of the job on which this counter rose most at about that time, if any did.
  std::optional<std::pair<PartIndex, Episode>> RiseOnJobNics(Signal signal, double floor,
                                                             std::optional<Time> onset) const;
};

// A rule sees no other rule's suspects. One with no `judge` only defines causes.
struct Rule {
  std::vector<CauseSpec> causes;
  std::function<Judgements(const RuleInput&)> judge;
};

Suspect Slowing(CauseId cause, PartIndex part, const Episode& episode, Fact fact);
std::size_t PacketsIn(const std::vector<const Drop*>& drops);
Layer LayerOfEnd(const Graph& graph, PartIndex end);
// Whether both times are known and close, or neither is known.
bool Coincide(std::optional<Time> a, std::optional<Time> b);

}  // namespace walkdown::inline diagnose
