// storage.slow. Only reads are judged: a checkpoint makes writes slow on a healthy system.
#include <fmt/format.h>

#include <algorithm>

#include <functional>
#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `storage.slow`
/// - A disk is suspected when it is busy and its reads are three times slower, and on NVMe resets. A mount is
///   suspected when that holds for half of its clients.
/// - A late host that waits for I/O three times as long as its one disk works is being throttled.
/// - Writes are not judged, because a checkpoint makes them slow.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kStorageSlow("storage.slow");

CauseSpec StorageSlowCause() {
  return {.id = kStorageSlow,
          .texts =
              {.predicate = "is slow to read",
               .needs =
                   "disk or NFS read latency over time (node_exporter's diskstats and mountstats collectors)",
               .confirm = "`iostat -x 5` for a disk, or `nfsiostat 5` for a mount, shows the same latency. "
                          "It does not disturb the job.",
               .action = "For a disk, drain the host and read its SMART log. For a mount, open a storage "
                         "ticket or stage the data locally."},
          .owner = Owner::kStorage,
          .drain = Drain::kAlways,
          .rerun = Rerun::kMayHelp,
          .shown_by = Telemetry::kHostMetrics,
          .needs = {{kNodeExporterFlags, "--collector.diskstats --collector.mountstats"}},
          .classes = {CauseClass::kSlowsWholeHost},
          .slows = Mechanism::kStarvesInput};
}

constexpr double kLatencyOverUsual = TriggerOf(Signal::kReadTime).factor;
constexpr double kBusyShare = TriggerOf(Signal::kReadTime).floor;
constexpr double kIoPressureShare = 0.03;

// One disk, or one host's view of a mount.
struct Client {
  PartIndex part;
  std::optional<PartIndex> host;
  Curve busy;
  Curve reads;
  Curve latency;
};

std::vector<Client> ReadClients(const RuleInput& input) {
  std::vector<Client> clients;
  for (const PartIndex part : input.series.PartsWith(Signal::kReadTime)) {
    const std::span<const Series> counts = input.series.Of(part, Signal::kReads);
    for (const Series& time : input.series.Of(part, Signal::kReadTime)) {
      const auto reads = std::ranges::find_if(counts, [&](const Series& series) {
        return series.reporter == time.reporter && After(series.variant, ",") == After(time.variant, ",");
      });
      if (reads == counts.end()) continue;
      Client client{part, time.reporter,
                    Within(ToCurve(time), {input.symptom.running.from, input.symptom.running.to + 1min}),
                    ToCurve(*reads)};
      client.latency = Ratio(client.busy, client.reads);
      if (client.busy.size() >= kSustainedPoints) clients.push_back(std::move(client));
    }
  }
  return clients;
}

struct PeerLatencies {
  std::vector<double> each;
  double median = 0;
};

std::optional<Suspect> JudgeClient(const RuleInput& input, const Client& client, const PeerLatencies& peers) {
  const double usual = std::min(Quantile(Values(client.latency), 0.1).value_or(0), peers.median);
  const std::optional<Episode> slow = FindEpisode(client.latency, [&](const Point& point) {
    const Point* const busy = PointAt(client.busy, point.to);
    return point.value > kLatencyOverUsual * usual && busy != nullptr && busy->value >= kBusyShare;
  });
  if (!slow) return std::nullopt;
  const bool is_disk = input.graph[client.part].kind == PartKind::kDisk;
  std::string text = fmt::format("a read from {} takes {}", Spoken(input.graph, client.part),
                                 FormatDuration(FromSeconds(slow->level)));
  if (slow->before) text += ", up from " + FormatDuration(FromSeconds(*slow->before));
  if (is_disk && peers.each.size() > 2)
    text += fmt::format("; the median of {} such disks is {}", peers.each.size(),
                        FormatDuration(FromSeconds(peers.median)));
  Suspect suspect = Slowing(kStorageSlow, client.part, *slow, {Layer::kStorage, text, slow->origin});
  // A job cannot wait for its reads for longer than they all take.
  const double busy = Quantile(Values(Within(client.busy, slow->span)), 0.9).value_or(1);
  suspect.cost = Cost::OfLostShare(busy, fmt::format("reads that take {} s in each second", Figure(busy)));
  if (!client.host) return suspect;
  const std::optional<Episode> pressure =
      FindRise(input.Running(*client.host, Signal::kIoPressure), kIoPressureShare, 2);
  if (pressure && pressure->span.Overlaps(slow->span))
    suspect.Corroborate(input.Compare(Layer::kHost, *client.host, Signal::kIoPressure, *pressure));
  return suspect;
}

// A limit on a cgroup holds a read back before the device sees it. The device then stays quick, and its host
// waits for I/O far longer than the device works.
std::optional<Suspect> JudgeThrottle(const RuleInput& input, PartIndex host,
                                     const std::vector<Client>& clients) {
  constexpr double kWaitingShare = TriggerOf(Signal::kIoPressure).floor;
  constexpr double kMainShare = 0.9;
  // A checkpoint makes a host wait too, and does not make it late in every step.
  const auto here = [&](const Late& one) { return input.graph.HostOf(one.part) == host; };
  std::vector<Late> late = input.lateness.hosts;
  late.insert(late.end(), input.lateness.ranks.begin(), input.lateness.ranks.end());
  std::erase_if(late, std::not_fn(here));
  if (late.empty()) return std::nullopt;
  const std::optional<Episode> waits =
      FindRise(input.Running(host, Signal::kIoPressure), kWaitingShare, kLatencyOverUsual);
  if (!waits) return std::nullopt;
  const auto [usual, peers] = input.Peers(host, Signal::kIoPressure, waits->span);
  if (peers == 0 || waits->level < kLatencyOverUsual * usual) return std::nullopt;
  const Client* main = nullptr;
  double most = 0;
  double all = 0;
  double working = 0;
  for (const Client& client : clients) {
    if (client.host != host) continue;
    const double reads = MeanWithin(client.reads, waits->span).value_or(0);
    all += reads;
    working += MeanWithin(client.busy, waits->span).value_or(0);
    if (reads > most) std::tie(most, main) = std::pair(reads, &client);
  }
  if (main == nullptr || most < kMainShare * all || working > waits->level / kLatencyOverUsual ||
      input.graph[main->part].kind != PartKind::kDisk)
    return std::nullopt;
  Suspect suspect = Slowing(kStorageSlow, main->part, *waits,
                            input.Compare(Layer::kHost, host, Signal::kIoPressure, *waits));
  suspect.effect.nature = Nature::kNormal;
  if (!suspect.onset) suspect.onset = late.front().onset;
  suspect.facts.push_back({Layer::kStorage,
                           fmt::format("{} serves its {} reads a second, and is busy with them for only "
                                       "{} of the time: look for an I/O limit on the job's cgroup",
                                       Spoken(input.graph, main->part), Figure(most), Percent(working)),
                           Within(main->reads, waits->span).front().origin});
  return suspect;
}

void JudgeDiskErrors(const RuleInput& input, std::map<PartIndex, std::vector<Suspect>>& by_part) {
  for (const Event& event : input.evidence.events) {
    if (event.kind != EventKind::kDiskError || !StillMatters(input, event)) continue;
    Suspect suspect = Stopping(input, kStorageSlow, event.part, event);
    suspect.effect.harm = Harm::kStopsOrSlows;
    suspect.effect.exposure = Exposure::kPossible;
    std::vector<Suspect>& known = by_part[event.part];
    if (known.empty()) {
      known.push_back(std::move(suspect));
    } else if (known.front().sign != Sign::kReported) {
      known.front().sign = Sign::kReported;
      known.front().Corroborate(suspect.facts.front());
    }
  }
}

Judgements JudgeStorage(const RuleInput& input) {
  Judgements out;
  const Graph& graph = input.graph;
  const std::vector<Client> clients = ReadClients(input);
  // The disks of one name on all hosts are peers, and so are the clients of one mount.
  const auto group_of = [&](const Client& client) {
    return graph[client.part].kind == PartKind::kDisk ? graph[client.part].label : graph[client.part].name;
  };
  std::map<std::string, PeerLatencies> latencies;
  for (const Client& client : clients) {
    if (const std::optional<double> latency = Median(Values(client.latency)))
      latencies[group_of(client)].each.push_back(*latency);
  }
  for (auto& [group, peers] : latencies) peers.median = Median(peers.each).value_or(0);

  std::map<PartIndex, std::vector<Suspect>> by_part;
  std::map<PartIndex, std::size_t> users;
  for (const Client& client : clients) {
    out.checked[kStorageSlow].insert(
        graph[client.part].kind == PartKind::kDisk ? client.part : client.host.value_or(client.part));
    if (graph[client.part].kind == PartKind::kMount && client.host &&
        input.path.Holds(*client.host) == OnPath::kNo)
      continue;
    ++users[client.part];
    if (std::optional<Suspect> suspect = JudgeClient(input, client, latencies[group_of(client)]))
      by_part[client.part].push_back(std::move(*suspect));
  }
  for (const PartIndex host : input.series.PartsWith(Signal::kIoPressure)) {
    if (std::optional<Suspect> suspect = JudgeThrottle(input, host, clients))
      by_part.try_emplace(suspect->part, 1, *suspect);
  }
  JudgeDiskErrors(input, by_part);
  for (auto& [part, views] : by_part) {
    // A mount that is slow for a few of its clients only is their network's or their own problem.
    if (2 * views.size() < users[part]) continue;
    std::ranges::stable_sort(views, {}, &Suspect::onset);
    Suspect suspect = views[views.size() / 2];
    if (views.size() > 1)
      suspect.Corroborate({Layer::kStorage,
                           fmt::format("{} of its {} clients see the same", views.size(), users[part]),
                           views.front().facts.front().origin});
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule StorageRule() { return {{StorageSlowCause()}, JudgeStorage}; }

}  // namespace walkdown::inline diagnose
