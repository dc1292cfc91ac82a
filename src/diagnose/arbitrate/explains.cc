#include "diagnose/arbitrate/explains.h"

#include <algorithm>

namespace walkdown::inline diagnose {
namespace {

// A part with what stands in for it: a link's ends, an NVLink's GPU, and a rank's GPU and NICs.
std::set<PartIndex> Place(const Graph& graph, PartIndex part) {
  const std::vector<PartIndex> ends = graph.Ends(part);
  std::set<PartIndex> place(ends.begin(), ends.end());
  if (graph[part].kind == PartKind::kNvlink) place.insert(graph[part].parent.value_or(part));
  for (const Edge& runs_on : graph.From(part, EdgeKind::kRunsOn)) {
    place.insert(runs_on.to);
    for (const Edge& sends : graph.From(runs_on.to, EdgeKind::kSendsVia)) place.insert(sends.to);
  }
  return place;
}

bool SharePlace(const Graph& graph, PartIndex deeper, PartIndex shallower) {
  const std::set<PartIndex> place = Place(graph, shallower);
  // A fault of a whole host is every GPU's, and a rank on an unknown GPU may be on any of its host's.
  const bool by_host = graph[deeper].kind == PartKind::kHost ||
                       (graph[shallower].kind == PartKind::kRank && place.size() == 1);
  if (by_host) return !graph.HostOf(shallower) || graph.HostOf(shallower) == graph.HostOf(deeper);
  return std::ranges::any_of(Place(graph, deeper), [&](PartIndex part) { return place.contains(part); });
}

bool ShareDevice(const Graph& graph, PartIndex a, PartIndex b) {
  for (const PartIndex one : graph.Ends(a)) {
    for (const PartIndex other : graph.Ends(b)) {
      if (graph.DeviceOf(one) && graph.DeviceOf(one) == graph.DeviceOf(other)) return true;
    }
  }
  return false;
}

bool Reaches(const RuleInput& input, Reach reach, const Suspect& deeper, Role role,
             const Suspect& shallower) {
  const Graph& graph = input.graph;
  const PartIndex from = deeper.part;
  const PartIndex to = shallower.part;
  switch (reach) {
    case Reach::kPart: return SharePlace(graph, from, to);
    case Reach::kDevice: return ShareDevice(graph, from, to);
    case Reach::kDeviceAtOnce:
      return ShareDevice(graph, from, to) &&
             (!shallower.effect.IsFault() || Coincide(deeper.onset, shallower.onset));
    case Reach::kNextHop: {
      const std::optional<PartIndex> far = graph.FarEnd(from);
      // Where the wiring is unknown, a second crowded port at the same moment is taken to be downstream.
      if (from == to || !far) return from == to || deeper.cause != shallower.cause;
      return ShareDevice(graph, *far, to);
    }
    case Reach::kLaterInJob:
      if (shallower.onset && (!deeper.onset || deeper.onset > shallower.onset)) return false;
      [[fallthrough]];
    case Reach::kWholeJob:
      return ShareDevice(graph, from, to) ||
             (input.evidence.job && role == Role::kRootCause && input.path.Holds(to) != OnPath::kNo);
    case Reach::kAtOnce: return Coincide(deeper.onset, shallower.onset);
    case Reach::kAnywhere: return true;
  }
  return false;
}

// A fleet may have thousands of rulings, so each is held only against those that could reach it.
class Consequences {
 public:
  Consequences(const RuleInput& input, std::vector<Ruling>& rulings) : input_(input), rulings_(rulings) {
    for (std::size_t i = 0; i < rulings.size(); ++i) {
      roles_.push_back(rulings[i].role);
      Group& group = groups_[rulings[i].suspect.cause];
      group.all.push_back(i);
      if (rulings[i].IsRootCause()) group.root_causes.push_back(i);
      for (const PartIndex device : DevicesOf(i)) group.by_device[device].push_back(i);
    }
    for (const auto& [deeper, causes] : groups_) {
      for (const auto& [shallower, effects] : groups_) Connect(deeper, shallower);
    }
  }

  void Dismiss() {
    for (std::size_t effect = 0; effect < rulings_.size(); ++effect) {
      const std::optional<std::size_t> cause = FindDeeper(effect);
      if (!cause) continue;
      Ruling& ruling = rulings_[effect];
      Suspect& deeper = rulings_[*cause].suspect;
      ruling.role = Role::kDismissed;
      ruling.why = Reason::kConsequence;
      ruling.follows_from = deeper.cause;
      if (!ShareDevice(input_.graph, deeper.part, ruling.suspect.part)) continue;
      for (const Fact& fact : ruling.suspect.facts) {
        if (std::ranges::find(deeper.facts, fact.text, &Fact::text) == deeper.facts.end())
          deeper.Corroborate(fact);
      }
    }
  }

 private:
  using Positions = std::vector<std::size_t>;

  // The rulings of one cause.
  struct Group {
    Positions all;
    Positions root_causes;
    std::map<PartIndex, Positions> by_device;
  };

  std::set<PartIndex> DevicesOf(std::size_t ruling) const {
    std::set<PartIndex> devices;
    for (const PartIndex end : input_.graph.Ends(rulings_[ruling].suspect.part)) {
      if (const std::optional<PartIndex> device = input_.graph.DeviceOf(end)) devices.insert(*device);
    }
    return devices;
  }

  void Connect(const CauseId& deeper, const CauseId& shallower) {
    const CauseSpec& cause = input_.catalogue[deeper];
    const CauseSpec& effect = input_.catalogue[shallower];
    for (const Explanation& row : effect.follows_from) {
      if (cause.IsAmong(row.causes)) reaches_[shallower].emplace(deeper, row.reach);
    }
    for (const Explanation& row : cause.explains) {
      if (effect.IsAmong(row.causes)) reaches_[shallower].emplace(deeper, row.reach);
    }
  }

  bool Explains(std::size_t deeper, std::size_t shallower) {
    const Suspect& cause = rulings_[deeper].suspect;
    const Suspect& effect = rulings_[shallower].suspect;
    if (deeper == shallower || cause.effect.nature == Nature::kLatent ||
        (roles_[shallower] == Role::kRootCause && roles_[deeper] != Role::kRootCause))
      return false;
    // A cause does not come after its effect.
    if (!input_.catalogue[effect.cause].Is(CauseClass::kLateRank) && cause.onset && effect.onset &&
        *cause.onset > *effect.onset + kSameMoment)
      return false;
    return std::ranges::any_of(reaches_[effect.cause], [&](const auto& row) {
      return row.first == cause.cause && Reaches(input_, row.second, cause, roles_[deeper], effect);
    });
  }

  std::optional<std::size_t> FirstAmong(const Positions& candidates, std::size_t effect) {
    const auto found = std::ranges::find_if(candidates, [&](std::size_t cause) {
      // Of two that explain each other, one must stay.
      return Explains(cause, effect) &&
             (rulings_[cause].role != Role::kDismissed || !Explains(effect, cause));
    });
    return found == candidates.end() ? std::nullopt : std::optional(*found);
  }

  std::optional<std::size_t> FindDeeper(std::size_t effect) {
    const std::set<PartIndex> devices = DevicesOf(effect);
    const auto& rows = reaches_[rulings_[effect].suspect.cause];
    for (const auto& [cause, reach] : rows) {
      for (const PartIndex device : devices) {
        if (const auto found = FirstAmong(groups_[cause].by_device[device], effect)) return found;
      }
    }
    const bool in_job =
        input_.evidence.job && input_.path.Holds(rulings_[effect].suspect.part) != OnPath::kNo;
    for (const auto& [cause, reach] : rows) {
      const bool of_job = reach == Reach::kWholeJob || reach == Reach::kLaterInJob;
      const bool of_device = reach == Reach::kDevice || reach == Reach::kDeviceAtOnce ||
                             (reach == Reach::kPart && !devices.empty());
      if (of_device || (of_job && !in_job)) continue;
      if (const auto found = FirstAmong(of_job ? groups_[cause].root_causes : groups_[cause].all, effect))
        return found;
    }
    return std::nullopt;
  }

  const RuleInput& input_;
  std::vector<Ruling>& rulings_;
  std::vector<Role> roles_;  // As they were before any was dismissed.
  std::map<CauseId, Group> groups_;
  std::map<CauseId, std::set<std::pair<CauseId, Reach>>> reaches_;  // By the shallower cause.
};

}  // namespace

void StandDown(const RuleInput& input, std::vector<Suspect>& suspects) {
  const auto fallbacks = std::ranges::stable_partition(
      suspects, [](const Suspect& suspect) { return !suspect.stands_down_for; });
  const std::span<const Suspect> others(suspects.begin(), fallbacks.begin());
  const auto dropped = std::ranges::remove_if(fallbacks, [&](const Suspect& fallback) {
    const auto& [reach, causes] = *fallback.stands_down_for;
    return std::ranges::any_of(others, [&](const Suspect& other) {
      return input.catalogue[other.cause].IsAmong(causes) &&
             Reaches(input, reach, other, Role::kRootCause, fallback);
    });
  });
  suspects.erase(dropped.begin(), dropped.end());
}

void DismissConsequences(const RuleInput& input, std::vector<Ruling>& rulings) {
  Consequences(input, rulings).Dismiss();
}

}  // namespace walkdown::inline diagnose
