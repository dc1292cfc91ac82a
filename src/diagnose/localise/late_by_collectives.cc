// All members of a collective finish together, so the one that arrived last has the shortest time, and that
// shortest time is the transfer itself.
#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/episode.h"
#include "diagnose/localise/lateness.h"

namespace walkdown::inline diagnose {
namespace {

// Ranks of a healthy job arrive within about 2% of a step of each other.
constexpr double kLateShareOfStep = 0.03;
// The members of a ring get their last chunks one after another, so they finish up to a chunk's time apart.
constexpr double kRaggedEnd = 0.25;
// Without step times, the transfer is the only yardstick.
constexpr double kLateTransfers = 8;
constexpr double kAlwaysShare = 0.8;

// Equal transfers agree within about 10%.
constexpr double kSlowTransferRatio = 1.3;

struct Operation {
  std::vector<const Collective*> members;  // Shortest first.
  Time time;

  double Transfer() const { return Seconds(members.front()->duration); }
  double Lead(const Collective& member) const { return Seconds(members.back()->duration - member.duration); }
};
// By communicator, in order of time.
using Operations = std::map<std::uint64_t, std::vector<Operation>>;

Operations GroupOperations(const Evidence& evidence, const Symptom& symptom, bool between_hosts) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<const Collective*>> grouped;
  for (const Collective& record : evidence.collectives) {
    if (!record.traced_step && (record.hosts > 1) == between_hosts)
      grouped[{record.communicator, record.operation}].push_back(&record);
  }
  Operations operations;
  for (auto& [key, members] : grouped) {
    // Of a record that was read twice, the first counts.
    std::ranges::stable_sort(members, {}, &Collective::member);
    members.erase(std::ranges::unique(members, {}, &Collective::member).begin(), members.end());
    Operation operation{.members = std::move(members)};
    std::vector<double> times;
    for (const Collective* const record : operation.members)
      times.push_back(Seconds(record->time.value_or(Time()).time_since_epoch()));
    operation.time = FromUnixSeconds(Median(std::move(times)).value_or(0));
    std::ranges::stable_sort(operation.members, {}, &Collective::duration);
    if (operation.members.size() > 1 && symptom.running.Contains(operation.time) &&
        !symptom.IsLull(operation.time))
      operations[key.first].push_back(std::move(operation));
  }
  for (auto& [communicator, list] : operations) std::ranges::stable_sort(list, {}, &Operation::time);
  return operations;
}

void Append(Curve& curve, Time time, double value, Origin origin) {
  curve.push_back({.from = curve.empty() ? time : std::min(curve.back().to, time),
                   .to = time,
                   .value = value,
                   .origin = origin});
}

// Compares each communicator with its own past, and with others of its shape and message size.
std::vector<Late> FindSlowTransfers(const Operations& operations, const Symptom& symptom) {
  using Shape = std::tuple<int, int, std::int64_t>;
  std::map<Shape, std::map<const std::vector<Operation>*, Curve>> shapes;
  std::vector<std::pair<Shape, const std::vector<Operation>*>> order;
  for (const auto& [communicator, list] : operations) {
    for (const Operation& operation : list) {
      const Collective& last = *operation.members.front();
      const Shape shape{last.members, last.hosts, last.message_bytes};
      Curve& curve = shapes[shape][&list];
      if (curve.empty()) order.emplace_back(shape, &list);
      Append(curve, operation.time, operation.Transfer(), last.origin);
    }
  }
  const Interval when = symptom.slowdown ? symptom.slowdown->span : Interval{};
  std::map<Shape, double> usual;
  for (const auto& [shape, curves] : shapes) {
    std::vector<double> levels;
    for (const auto& [list, curve] : curves) {
      if (const std::optional<double> level = MedianWithin(curve, when)) levels.push_back(*level);
    }
    usual[shape] = Median(std::move(levels)).value_or(0);
  }
  std::vector<Late> slow;
  for (const auto& [shape, list] : order) {
    const Curve during = Within(shapes[shape][list], when);
    const double now = Median(Values(during)).value_or(0);
    const std::optional<double> before = MedianWithin(shapes[shape][list], {.to = when.from});
    if (during.size() < kSustainedPoints || now <= kSlowTransferRatio * before.value_or(usual[shape]))
      continue;
    const std::string text = fmt::format(
        "its communicator's transfers take {}{}; the median of {} like it is {}",
        FormatDuration(FromSeconds(now)), before ? ", up from " + FormatDuration(FromSeconds(*before)) : "",
        shapes[shape].size(), FormatDuration(FromSeconds(usual[shape])));
    for (const Collective* const member : list->front().members) {
      slow.push_back(
          {.part = member->part, .facts = {{Layer::kCollective, text, during[during.size() / 2].origin}}});
    }
  }
  return slow;
}

class Arrivals {
 public:
  Arrivals(const Evidence& evidence, const Symptom& symptom, const Operations& between_hosts)
      : evidence_(evidence), symptom_(symptom) {
    std::vector<double> transfers;
    for (const auto& [communicator, list] : between_hosts) {
      for (const Operation& operation : list) {
        all_.push_back(&operation);
        transfers.push_back(operation.Transfer());
      }
    }
    std::ranges::stable_sort(all_, {}, &Operation::time);
    communicators_ = between_hosts.size();
    const double transfer = Median(std::move(transfers)).value_or(0);
    threshold_ = symptom.step_time ? std::max(LeastLead(Seconds(*symptom.step_time)), kRaggedEnd * transfer)
                                   : kLateTransfers * transfer;
    for (const Operation* const operation : all_) {
      for (const Collective* const member : operation->members)
        Append(leads_[member->part], operation->time, operation->Lead(*member), member->origin);
    }
  }

  // The ranks, or hosts where ranks are unknown, that are late in nearly every operation from some time on.
  std::vector<Late> AlwaysLate() const {
    std::vector<Late> late;
    std::set<PartIndex> no_later_than_most;
    std::map<std::pair<Time, Time>, double> usual_leads;  // Thousands of ranks may be late over one span.
    for (const auto& [part, leads] : leads_) {
      const std::optional<Episode> episode =
          FindEpisode(leads, [&](const Point& point) { return point.value > threshold_; });
      if (!episode) continue;
      // Among a few hosts that take turns, one can be last several times running by chance.
      const std::size_t in_span = Within(leads, episode->span).size();
      const double share_of_waits = ShareOfWaitsWithin(episode->span);
      if (episode->bad_points < kFewestOperations ||
          static_cast<double>(episode->bad_points) < kAlwaysShare * static_cast<double>(in_span) ||
          share_of_waits < 0.4) {
        continue;
      }
      const auto [usual, added] = usual_leads.try_emplace({episode->span.from, episode->span.to});
      if (added) usual->second = MedianLeadWithin(episode->span);
      if (usual->second >= kAlwaysShare * MeanWithin(leads, episode->span).value_or(0))
        no_later_than_most.insert(part);
      const std::string text = fmt::format(
          "arrives {} after the first rank in {} of {} collectives between hosts; the median rank {} after",
          FormatDuration(FromSeconds(episode->level)), episode->bad_points, in_span,
          FormatDuration(FromSeconds(usual->second)));
      late.push_back({.part = part,
                      .onset = episode->Onset(),
                      .share = ShareOfStep(episode->level),
                      .facts = {{Layer::kCollective, text, episode->origin}}});
    }
    // A member that waits for a lost packet ends after the others, who then all seem to have come late. One
    // of them is so every time by chance. Members that really are late together are all found.
    if (2 * late.size() < leads_.size())
      std::erase_if(late, [&](const Late& one) { return no_later_than_most.contains(one.part); });
    return late;
  }

  std::optional<Late> Rotating(const std::vector<Late>& always_late, PartIndex job) const {
    // A pause on one step in seven already shows in the mean step time.
    constexpr double kLeastDensity = 0.15;
    const Interval when = symptom_.slowdown ? symptom_.slowdown->span : Interval{};
    std::map<std::optional<PartIndex>, std::size_t> turns;
    Curve waits;
    std::array<double, 2> operations{};  // Before and during the slowdown.
    double late_before = 0;
    std::set<PartIndex> known;
    for (const Late& one : always_late) known.insert(one.part);
    for (const Operation* const operation : all_) {
      const auto last = std::ranges::find_if(
          operation->members, [&](const Collective* member) { return !known.contains(member->part); });
      const bool late = last != operation->members.end() && operation->Lead(**last) > threshold_;
      ++operations[operation->time < when.from ? 0 : 1];
      late_before += late && operation->time < when.from ? 1 : 0;
      if (!late || operation->time < when.from) continue;
      // Hosts that are all late, and by chance last in turn, are a slow stage and no pause.
      std::set<std::optional<PartIndex>> hosts;
      for (auto member = last;
           member != operation->members.end() &&
           operation->Lead(**member) > std::max(threshold_, kAlwaysShare * operation->Lead(**last));
           ++member)
        hosts.insert(evidence_.graph.HostOf((*member)->part));
      for (const std::optional<PartIndex> host : hosts) ++turns[host];
      Append(waits, operation->time, operation->Lead(**last), (*last)->origin);
    }
    const auto count = static_cast<double>(waits.size());
    const auto dominates = [&](const auto& host) {
      return static_cast<double>(host.second) > kAlwaysShare * count;
    };
    if (waits.size() < kFewestOperations * communicators_ / 2 || waits.empty() ||
        count < kLeastDensity * operations[1] || std::ranges::any_of(turns, dominates)) {
      return std::nullopt;
    }
    const double wait = Mean(Values(waits)).value_or(0);
    const std::string text =
        fmt::format("{} of {:.0f} collectives wait {} for one late host, and {} different hosts take turns",
                    waits.size(), operations[1], FormatDuration(FromSeconds(wait)), turns.size());
    const bool is_new = operations[0] > 0 && late_before / operations[0] < count / operations[1] / 2;
    return Late{.part = job,
                .onset = is_new ? std::optional(when.from) : std::nullopt,
                .share = ShareOfStep(wait * count / operations[1]),
                .facts = {{Layer::kCollective, text, waits.front().origin}}};
  }

  bool Saw(PartIndex part) const { return leads_.contains(part); }

 private:
  // Half of a faint slowdown is a lead too, if no rank was that late before it.
  double LeastLead(double step_seconds) const {
    const std::optional<Slowdown>& slowdown = symptom_.slowdown;
    std::vector<double> before;
    for (const Operation* const operation : all_) {
      if (slowdown && operation->time < slowdown->span.from)
        before.push_back(operation->Lead(*operation->members.front()));
    }
    const double usual = kLateShareOfStep * step_seconds;
    if (!slowdown || before.size() < kFewestOperations * communicators_) return usual;
    return std::min(
        usual, std::max(slowdown->fraction / 2 * step_seconds, 1.2 * Quantile(before, 0.95).value_or(0)));
  }

  double ShareOfStep(double seconds) const {
    return symptom_.step_time ? seconds / (seconds + Seconds(*symptom_.step_time)) : 0;
  }

  double MedianLeadWithin(const Interval& span) const {
    std::vector<double> means;
    for (const auto& [part, curve] : leads_) means.push_back(MeanWithin(curve, span).value_or(0));
    return Median(std::move(means)).value_or(0);
  }

  double ShareOfWaitsWithin(const Interval& span) const {
    double inside = 0;
    double waits = 0;
    for (const Operation* const operation : all_) {
      if (operation->Lead(*operation->members.front()) <= threshold_) continue;
      ++waits;
      inside += span.Contains(operation->time) ? 1 : 0;
    }
    return inside / std::max(waits, 1.0);
  }

  const Evidence& evidence_;
  const Symptom& symptom_;
  std::vector<const Operation*> all_;
  std::size_t communicators_ = 0;
  double threshold_ = 0;
  std::map<PartIndex, Curve> leads_;
};

// Inside a host, slow computation shows as one member far ahead of others that all wait alike. A late start
// of the step does not: the others then differ among themselves as well.
std::optional<Late> LateInsideHost(const Graph& graph, const Operations& inside, PartIndex host,
                                   std::optional<Time> since, const Lateness& lateness) {
  // Half of the operations may be a step's first, which show nothing.
  constexpr double kLeastShare = 0.3;
  std::map<PartIndex, Curve> votes;
  double operations = 0;
  for (const auto& [communicator, list] : inside) {
    for (const Operation& operation : list) {
      const Collective& last = *operation.members.front();
      if (graph.HostOf(last.part) != host || operation.time < since) continue;
      ++operations;
      const double gap = Seconds(operation.members[1]->duration - last.duration);
      // A rank on a slow rail starts each step late on every host.
      const bool on_slow_rail = std::ranges::find(lateness.slow_between_hosts, last.part, &Late::part) !=
                                lateness.slow_between_hosts.end();
      if (!on_slow_rail && gap > 0.2 * operation.Transfer() &&
          gap > 2 * operation.Lead(*operation.members[1])) {
        Append(votes[last.part], operation.time, gap, last.origin);
      }
    }
  }
  if (votes.empty()) return std::nullopt;
  const auto& [rank, gaps] =
      *std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second.size(); });
  const auto rival = [leader = rank, most = gaps.size()](const auto& entry) {
    return entry.first != leader && 2 * entry.second.size() > most;
  };
  // Slow computation costs the same each time. A rank that is last by chance is so by a different gap each
  // time.
  const bool steady = RobustDeviation(Values(gaps)) < Median(Values(gaps)).value_or(0) / 4;
  if (!steady || graph[rank].kind != PartKind::kRank || gaps.size() < kFewestOperations ||
      static_cast<double>(gaps.size()) < kLeastShare * operations || std::ranges::any_of(votes, rival)) {
    return std::nullopt;
  }
  const std::string text =
      fmt::format("{} is last in {} of {:.0f} collectives inside its host, by {}", Spoken(graph, rank),
                  gaps.size(), operations, FormatDuration(FromSeconds(Median(Values(gaps)).value_or(0))));
  return Late{.part = rank, .onset = since, .facts = {{Layer::kRank, text, gaps[gaps.size() / 2].origin}}};
}

// A pause makes a rank late once in a step. More work makes it a little late in every collective inside its
// host, where the others then agree to within a fraction of the transfer.
bool ComputationTakesTurns(const Operations& inside, std::optional<Time> since) {
  constexpr double kOfTransfer = 0.3;
  std::map<PartIndex, std::size_t> turns;
  std::size_t total = 0;
  for (const auto& [communicator, list] : inside) {
    for (const Operation& operation : list) {
      const double margin = kOfTransfer * operation.Transfer();
      const double others = operation.Lead(*operation.members[1]);
      const double gap = operation.Lead(*operation.members[0]) - others;
      if (operation.time < since || operation.members.size() < 3 || others > margin || gap < margin) continue;
      ++turns[operation.members[0]->part];
      ++total;
    }
  }
  return turns.size() >= kFewestOperations &&
         std::ranges::none_of(turns, [&](const auto& rank) { return 3 * rank.second > total; });
}

}  // namespace

void LocaliseByCollectives(const Evidence& evidence, const Symptom& symptom, Lateness& lateness) {
  const Graph& graph = evidence.graph;
  const Operations between = GroupOperations(evidence, symptom, true);
  const Operations inside = GroupOperations(evidence, symptom, false);
  const auto enough = [](const auto& communicator) {
    return communicator.second.size() >= kFewestOperations;
  };
  if (!evidence.job || (std::ranges::none_of(between, enough) && std::ranges::none_of(inside, enough)))
    return;
  lateness.measured = true;
  lateness.slow_between_hosts = FindSlowTransfers(between, symptom);
  lateness.slow_inside_host = FindSlowTransfers(inside, symptom);
  if (between.empty() && evidence.job->hosts.size() == 1) {
    const std::optional<Time> since = symptom.slowdown && !symptom.slowdown->shifts.empty()
                                          ? std::optional(symptom.slowdown->span.from)
                                          : std::nullopt;
    if (auto rank = LateInsideHost(graph, inside, *evidence.job->hosts.begin(), since, lateness))
      lateness.ranks.push_back(std::move(*rank));
    return;
  }

  const Arrivals arrivals(evidence, symptom, between);
  const std::vector<Late> always_late = arrivals.AlwaysLate();
  if (std::optional<Late> turns = arrivals.Rotating(always_late, evidence.job->part)) {
    const bool computing = ComputationTakesTurns(inside, turns->onset);
    (computing ? lateness.uneven : lateness.rotating) = std::move(turns);
  }
  std::map<PartIndex, std::vector<Late>> by_host;
  for (const Late& late : always_late) by_host[graph.HostOf(late.part).value_or(late.part)].push_back(late);
  for (auto& [host, members] : by_host) {
    const auto seen = std::ranges::count_if(graph.Children(host, PartKind::kRank),
                                            [&](PartIndex rank) { return arrivals.Saw(rank); });
    // One slow rank holds up its whole host through the collectives inside it.
    const bool whole_host =
        members.front().part == host || (members.size() > 1 && std::cmp_equal(members.size(), seen));
    if (whole_host) members = {{host, members.front().onset, members.front().share, members.front().facts}};
    for (Late& late : members) {
      late.facts.front().text = fmt::format("{} {}", Spoken(graph, late.part), late.facts.front().text);
      // A rank on a slow rail falls behind for no fault of its own.
      if (std::ranges::find(lateness.slow_between_hosts, late.part, &Late::part) !=
          lateness.slow_between_hosts.end())
        continue;
      (whole_host ? lateness.hosts : lateness.ranks).push_back(late);
    }
    if (auto rank = whole_host ? LateInsideHost(graph, inside, host, members.front().onset, lateness)
                               : std::nullopt) {
      rank->share = members.front().share;
      rank->facts.insert(rank->facts.begin(), members.front().facts.front());
      lateness.ranks.push_back(std::move(*rank));
    }
  }
}

}  // namespace walkdown::inline diagnose
