#include "survey/lateness_map.h"

#include <algorithm>
#include <map>

#include "base/statistics.h"

namespace walkdown::inline survey {
namespace {

constexpr int kMostStretches = 80;

struct Arrival {
  PartIndex rank{};
  Time time;
  double seconds = 0;  // Larger is later.
};
using Meetings = std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<Arrival>>;

// All members leave a collective together, so the one that spent the least time in it came last.
Meetings MeetingsOf(const Evidence& evidence) {
  Meetings meetings;
  for (const Collective& one : evidence.collectives) {
    if (one.time)
      meetings[{one.communicator, one.operation}].push_back({one.part, *one.time, -Seconds(one.duration)});
  }
  if (!meetings.empty()) return meetings;
  for (const Work& work : evidence.work) {
    if (work.time)
      meetings[{static_cast<std::uint64_t>(work.stage), static_cast<std::uint64_t>(work.step)}].push_back(
          {work.part, *work.time, Seconds(work.compute + work.paused)});
  }
  return meetings;
}

// Long enough that a rank which reports as usual has a record in each.
Duration StretchFor(const std::vector<Arrival>& arrivals) {
  std::vector<double> gaps;
  std::optional<Time> last;
  for (const Arrival& arrival : arrivals) {
    if (arrival.rank != arrivals.front().rank) continue;
    if (last && arrival.time > *last) gaps.push_back(Seconds(arrival.time - *last));
    last = arrival.time;
  }
  return std::max<Duration>({(arrivals.back().time - arrivals.front().time) / kMostStretches,
                             FromSeconds(1.2 * Quantile(gaps, 0.9).value_or(0)), 1s});
}

double TotalLateness(const RankLateness& row) {
  double total = 0;
  for (const std::optional<double>& seconds : row.seconds) total += seconds.value_or(0);
  return total;
}

}  // namespace

LatenessMap MapLateness(const Evidence& evidence, std::size_t most) {
  std::vector<Arrival> arrivals;
  for (const auto& [meeting, members] : MeetingsOf(evidence)) {
    if (members.size() < 2) continue;
    const double first = std::ranges::min(members, {}, &Arrival::seconds).seconds;
    for (const Arrival& member : members)
      arrivals.push_back({member.rank, member.time, member.seconds - first});
  }
  if (arrivals.empty()) return {};
  std::ranges::stable_sort(arrivals, {}, &Arrival::time);

  LatenessMap map;
  const Time start = arrivals.front().time;
  const Duration stretch = StretchFor(arrivals);
  for (Time time = start; time <= arrivals.back().time; time += stretch) map.times.push_back(time + stretch);
  std::map<PartIndex, Trace> traces;
  for (const Arrival& arrival : arrivals) {
    Trace& trace = traces.try_emplace(arrival.rank, map.times.size()).first->second;
    std::optional<double>& cell = trace[static_cast<std::size_t>((arrival.time - start) / stretch)];
    cell = std::max(cell.value_or(0), arrival.seconds);
  }
  for (auto& [rank, trace] : traces) map.rows.push_back({rank, std::move(trace)});
  map.ranks = map.rows.size();
  std::ranges::stable_sort(map.rows, std::greater(), TotalLateness);
  map.rows.resize(std::min(map.ranks, most));
  std::ranges::sort(map.rows, {}, [&](const RankLateness& row) {
    return std::pair(evidence.graph[row.rank].number, row.rank);
  });
  return map;
}

}  // namespace walkdown::inline survey
