#include "history/offenders.h"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <set>

#include "base/host_list.h"
#include "diagnose/catalogue.h"
#include "history/lemons.h"
#include "model/evidence/part_id.h"

namespace walkdown::inline history {
namespace {

// The best of those tried on the first half of the InfiniteHBD trace.
constexpr Duration kHalfLifeOfFault = std::chrono::days(28);
// A host that nothing used for this long after a fault was out of service.
constexpr Duration kShortestRepair = 30min;
// The attempts that one fault of a shared part hurts end within this time of each other.
constexpr Duration kOneEpisode = 1h;

void AddFailure(const AttemptRow& row, double share, const CheckpointHabit& habit, Offender& offender) {
  offender.failures.push_back(&row);
  offender.lost_gpu_hours += share * GpuHoursOf(row, habit, Interval{}.from).Lost();
  if (share >= 0.5 && !offender.since) offender.since = row.End();
}

void Complete(Offender& offender) {
  std::set<std::string_view> users;
  for (const AttemptRow* const row : offender.failures) users.insert(row->user);
  users.erase("");
  offender.users = users.size();
  if (!offender.since) offender.since = offender.failures.front()->End();
  offender.last = offender.failures.back()->End();
}

// The GPU or link that most diagnoses of the host's losses name, or else the host.
std::string PartOfLemon(const JobHistory& history, const LemonHost& lemon) {
  constexpr std::size_t kFewestNamings = 2;
  std::map<std::string, std::size_t> named;
  std::size_t all = 0;
  for (const LemonHost::Loss& loss : lemon.losses) {
    if (history.BlamedHost(*loss.row) != lemon.host) continue;
    ++all;
    ++named[history.PartOf(*loss.row)];
  }
  for (const auto& [part, count] : named) {
    if (count >= kFewestNamings && 3 * count >= 2 * all && !PartId(part).Is(PartKind::kRank) &&
        !PartId(part).Is(PartKind::kHost))
      return part;
  }
  return history.HostPart(lemon.host);
}

Offender OffenderOf(const JobHistory& history, const LemonHost& lemon, const CheckpointHabit& habit) {
  Offender offender{.part = PartOfLemon(history, lemon),
                    .hosts = {history.hosts()[lemon.host]},
                    .attempts = lemon.attempts,
                    .expected = lemon.expected,
                    .log10_odds = lemon.log_odds / std::numbers::ln10,
                    .recovered = lemon.recovered};
  for (const HostNumber rival : lemon.rivals) offender.hosts.push_back(history.hosts()[rival]);
  for (const auto& [row, share] : lemon.losses) AddFailure(*row, share, habit, offender);
  Complete(offender);
  return offender;
}

std::vector<const AttemptRow*> FaultsOfCluster(const JobHistory& history) {
  std::vector<const AttemptRow*> faults;
  for (const AttemptRow& row : history.rows) {
    if (row.start && IsOfCluster(*row.result)) faults.push_back(&row);
  }
  std::ranges::stable_sort(faults, {}, &AttemptRow::End);
  return faults;
}

// Nothing says how much a link between switches carried, so it is held against an even share of such faults.
void AddFabricOffenders(const JobHistory& history, const std::vector<const AttemptRow*>& faults,
                        const CheckpointHabit& habit, std::vector<Offender>& offenders) {
  constexpr double kFewestEpisodes = 3;
  constexpr double kLeastExpected = 0.05;
  std::map<std::string, std::pair<Offender, double>> parts;
  double all = 0;
  for (const AttemptRow* const row : faults) {
    const AttemptResult& result = *row->result;
    const PartId part(result.part);
    if (!result.host.empty() || result.confidence == Confidence::kPossible ||
        !(part.Is(PartKind::kLink) || part.Is(PartKind::kSwitch) || part.Is(PartKind::kNvswitch)))
      continue;
    auto& [offender, episodes] = parts[result.part];
    if (episodes == 0 || row->End() > *offender.failures.back()->End() + kOneEpisode) {
      ++episodes;
      ++all;
    }
    AddFailure(*row, 1, habit, offender);
  }
  // A fabric has at least as many links as hosts.
  const auto tested = static_cast<double>(std::max(history.hosts().size(), parts.size()));
  for (auto& [part, seen] : parts) {
    auto& [offender, episodes] = seen;
    offender.expected = std::max(kLeastExpected, (all - episodes) / tested);
    const double chance = boost::math::gamma_p(episodes, offender.expected);
    if (episodes < kFewestEpisodes || chance * tested > kChanceOfFalseLemon) continue;
    offender.part = part;
    offender.log10_odds = -std::log10(std::max(chance, std::numeric_limits<double>::min()));
    Complete(offender);
    offenders.push_back(std::move(offender));
  }
}

std::vector<RepeatedFault> FindRepeats(const JobHistory& history,
                                       const std::vector<const AttemptRow*>& faults) {
  std::map<HostNumber, std::vector<Time>> starts;
  std::vector<std::pair<const AttemptRow*, HostNumber>> repaired;
  for (const AttemptRow* const row : faults) {
    const std::optional<HostNumber> host = history.BlamedHost(*row);
    if (!host || CatalogueInUse()[row->result->cause].drain == Drain::kNever) continue;
    repaired.emplace_back(row, *host);
    starts.try_emplace(*host);
  }
  for (const AttemptRow& row : history.rows) {
    for (const HostNumber host : row.hosts) {
      if (const auto own = starts.find(host); own != starts.end() && row.start)
        own->second.push_back(*row.start);
    }
  }
  for (auto& [host, times] : starts) std::ranges::sort(times);
  std::vector<RepeatedFault> repeats;
  std::map<std::string, const AttemptRow*> before;
  for (const auto& [row, host] : repaired) {
    const std::string part = history.PartOf(*row);
    const AttemptRow* const first = std::exchange(before[part], row);
    if (first == nullptr || !first->start || !row->start) continue;
    const Time failed = *first->start + first->elapsed;
    const auto back = std::ranges::lower_bound(starts[host], failed);
    if (back != starts[host].end() && *back <= *row->start && *back - failed >= kShortestRepair &&
        row->End() <= *back + kRepeatWithin)
      repeats.push_back({part, first, *back, row});
  }
  return repeats;
}

std::vector<RankedHost> RankHosts(const JobHistory& history, const std::vector<const AttemptRow*>& faults,
                                  const std::vector<LemonHost>& lemons) {
  Time last;
  for (const AttemptRow& row : history.rows) last = std::max(last, row.End().value_or(last));
  const auto worth = [&](const AttemptRow& row) {
    return std::exp2(-Seconds(last - row.End().value_or(last)) / Seconds(kHalfLifeOfFault));
  };
  std::map<HostNumber, double> scores;
  std::set<const AttemptRow*> of_lemons;
  for (const LemonHost& lemon : lemons) {
    for (const auto& [row, share] : lemon.losses) {
      of_lemons.insert(row);
      scores[lemon.host] += share * worth(*row);
    }
  }
  for (const AttemptRow* const row : faults) {
    if (of_lemons.contains(row)) continue;
    if (const std::optional<HostNumber> blamed = history.BlamedHost(*row)) {
      scores[*blamed] += worth(*row);
    } else if (row->ending == Ending::kNodeFailure) {
      for (const HostNumber host : row->hosts)
        scores[host] += worth(*row) / static_cast<double>(row->hosts.size());
    }
  }
  std::vector<RankedHost> ranking;
  for (const auto& [host, score] : scores) ranking.push_back({host, score});
  std::ranges::sort(ranking, {}, [&](const RankedHost& one) {
    return std::pair(-one.score, std::string_view(history.hosts()[one.host]));
  });
  return ranking;
}

}  // namespace

std::string Suspicions::HostList() const {
  std::vector<std::string> hosts;
  for (const Offender& offender : offenders) {
    if (!offender.recovered) hosts.insert(hosts.end(), offender.hosts.begin(), offender.hosts.end());
  }
  std::ranges::sort(hosts);
  return CompressHostList(hosts);
}

Suspicions FindOffenders(const JobHistory& history, const CheckpointHabit& habit) {
  const std::vector<LemonHost> lemons = FindLemons(history);
  const std::vector<const AttemptRow*> faults = FaultsOfCluster(history);
  Suspicions found{.repeats = FindRepeats(history, faults), .ranking = RankHosts(history, faults, lemons)};
  for (const LemonHost& lemon : lemons)
    (lemon.rivals.empty() ? found.offenders : found.undecided).push_back(OffenderOf(history, lemon, habit));
  AddFabricOffenders(history, faults, habit, found.offenders);
  return found;
}

}  // namespace walkdown::inline history
