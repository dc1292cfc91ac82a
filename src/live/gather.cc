#include <algorithm>

#include "formats/stream/splice.h"
#include "live/filing.h"
#include "live/scope.h"

namespace walkdown {
namespace {

// A record is filed under its host's time, which may be wrong by minutes.
constexpr Duration kClockError = 10min;

using Give = std::function<void(Observations)>;
using Processes = std::map<std::string, std::set<std::optional<int>>>;

std::set<std::string> Tags(const std::set<std::string>& keys, std::string (*tag)(const std::string&)) {
  std::set<std::string> tags;
  for (const std::string& key : keys) tags.insert(tag(key));
  return tags;
}

// Makes one source of all the pieces of each log.
class Pieces {
 public:
  void Add(Observations piece) {
    const auto [entry, added] = by_path_.try_emplace(piece.report.path);
    if (added) {
      entry->second = std::move(piece);
    } else {
      Splice(std::move(piece), entry->second);
    }
  }

  void GiveAll(const Give& give) {
    for (auto& [path, source] : by_path_) give(std::move(source));
  }

 private:
  std::map<std::string, Observations> by_path_;
};

Result<void> GatherStanding(Stores& stores, const Scope& scope, const Give& give) {
  Result<std::vector<Record>> records =
      stores.records.Read(RecordKind::kStanding, Tags(scope.devices, DeviceTag), scope.window);
  if (!records) return std::unexpected(records.error());
  for (Record& record : *records) {
    // Each version of a neighbour table is a sighting, so a cable that moved ends when the next was seen.
    for (auto& cable : record.said.cables) cable.stamp = {ClockBase::kCollector, record.time};
    give(std::move(record.said));
  }
  return {};
}

// On a host that jobs share, a log that names no job is told by its processes.
bool IsOfOthers(const Observations& piece, const Processes& known) {
  return std::ranges::any_of(piece.refs, [&](const PartRef& ref) {
    const auto host = ref.kind == RefKind::kProcess ? known.find(DeviceKey(ref.device)) : known.end();
    return host != known.end() && !host->second.contains(ref.pid);
  });
}

Result<void> GatherJob(Stores& stores, const JobRun& run, const Scope& scope, bool setup_only,
                       const Give& give) {
  std::set<std::string> unnamed = Tags(run.hosts, WorkTag);
  if (run.id == kUnnamedJob) unnamed.insert(WorkTag(""));
  const Time end = run.end ? *run.end + kClockError : Interval{}.to;
  Pieces pieces;
  Processes processes;
  for (const RecordKind kind : {RecordKind::kJobSetup, RecordKind::kEvents, RecordKind::kBulk}) {
    const bool setup = kind == RecordKind::kJobSetup;
    if (!setup && setup_only) break;
    for (const bool named : {true, false}) {
      // What a job says of itself may come a little before whatever first named it.
      const Interval window =
          setup
              ? Interval{run.start - 1min, named ? end : run.end.value_or(end)}
              : Interval{std::max(run.start, scope.window.from),
                         std::min(named ? end : run.end.value_or(end) + 1min, scope.window.to + kClockError)};
      Result<std::vector<Record>> records =
          stores.records.Read(kind, named ? std::set{JobTag(run.id)} : unnamed, window);
      if (!records) return std::unexpected(records.error());
      for (auto& [stored_kind, time, slot, tags, said] : *records) {
        for (const auto& member : named ? said.memberships : decltype(said.memberships)())
          processes[DeviceKey(said.ref(member.subject).device)].insert(said.ref(member.subject).pid);
        if (!named && IsOfOthers(said, processes)) continue;
        Clip(said, {.to = scope.window.to + (scope.ended ? kClockError : 0s)});
        // One answer of a scheduler holds many jobs, and is the log of none.
        std::erase_if(said.jobs, [&](const auto& job) { return job.detail.id != run.id; });
        if (said.jobs.empty()) said.job_id = run.id;
        pieces.Add(std::move(said));
      }
    }
  }
  pieces.GiveAll(give);
  return {};
}

Result<void> GatherDeviceRecords(Stores& stores, const Scope& scope, const Give& give) {
  std::set<std::string> keys = scope.devices;
  keys.insert(scope.glanced.begin(), scope.glanced.end());
  // Of a whole fleet's traffic, only the newest is read.
  const bool brief = scope.thinning.newest < 10;
  Pieces pieces;
  for (const RecordKind kind : {RecordKind::kEvents, RecordKind::kBulk}) {
    const bool events = kind == RecordKind::kEvents;
    const Interval bulk{brief ? std::min(scope.window.to, scope.newest) - 2 * kFlowBucket : scope.window.from,
                        scope.window.to};
    Result<std::vector<Record>> records =
        stores.records.Read(kind, Tags(keys, DeviceTag), events ? scope.window.Widened(kClockError) : bulk);
    if (!records) return std::unexpected(records.error());
    for (Record& record : *records) {
      Clip(record.said, {.to = scope.window.to + (events && scope.ended ? kClockError : 0s)});
      pieces.Add(std::move(record.said));
    }
  }
  pieces.GiveAll(give);
  return {};
}

Observations ServersView(const Scope& scope) {
  Observations view{
      .report = {.path = "server", .formats = {"server"}, .status = SourceStatus::kRead, .queried = true}};
  if (!scope.left_out.empty()) {
    view.report.status = SourceStatus::kPartial;
    view.report.problems.push_back({.message = scope.left_out + "ask about a host to have it read"});
  }
  for (const std::string& host : scope.expected) {
    view.nodes.push_back({{.has_gpus = true}, static_cast<RefIndex>(view.refs.size())});
    view.refs.push_back({.device = host});
    view.ref_lines.push_back(0);
  }
  if (scope.job) view.job_id = scope.job->id;
  view.bystander = true;
  return view;
}

}  // namespace

Result<void> Gather(Stores& stores, const Scope& scope, const MetricAliases& aliases, const Give& give) {
  for (const std::set<std::string>* const keys : {&scope.devices, &scope.glanced}) {
    const bool glance = keys == &scope.glanced;
    const Interval window{
        glance ? std::min(scope.window.to, scope.newest) - 3 * scope.interval - 30s : scope.window.from,
        scope.window.to};
    for (const std::string& key : *keys) {
      const Result<DeviceSeries> series = stores.samples.Read(key, window);
      if (!series) return std::unexpected(series.error());
      if (!series->empty())
        give(ObservationsOf(key, *series, glance ? Thinning{.newest = 1} : scope.thinning, aliases));
    }
  }
  give(ServersView(scope));
  Result<void> done = GatherStanding(stores, scope, give);
  if (done) done = GatherDeviceRecords(stores, scope, give);
  if (done && scope.job) done = GatherJob(stores, *scope.job, scope, false, give);
  for (const JobRun& run : scope.other_jobs) {
    if (done) done = GatherJob(stores, run, scope, true, give);
  }
  return done;
}

}  // namespace walkdown
