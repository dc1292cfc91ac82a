#include <algorithm>

#include "formats/redact.h"
#include "formats/stream/splice.h"
#include "live/intake/filing.h"
#include "live/schedule/scope.h"

namespace walkdown::inline live {
namespace {

// A record is filed under its host's time, which may be wrong by minutes.
constexpr Duration kClockError = 10min;
// The collectives and flows that are read, of a job that has too many.
constexpr Duration kOfALargeJob = 6min;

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
    for (auto& [path, source] : by_path_) {
      RedactRecords(source);
      give(std::move(source));
    }
  }

 private:
  std::map<std::string, Observations> by_path_;
};

Result<void> GatherStanding(Stores& stores, const Scope& scope, const Give& give) {
  return stores.records.Read(RecordKind::kStanding, Tags(scope.devices, DeviceTag), scope.window,
                             [&](Time time, Observations said) {
                               // A cabling plan is of the whole fleet.
                               constexpr std::size_t kCablesOfOneDevice = 1024;
                               if (said.cables.size() > kCablesOfOneDevice) {
                                 const auto is_read = [&](RefIndex end) {
                                   return scope.devices.contains(DeviceKey(said.ref(end).device));
                                 };
                                 std::erase_if(said.cables, [&](const auto& cable) {
                                   return !is_read(cable.subject) && !is_read(cable.detail.far_end);
                                 });
                                 DropUnusedRefs(said);
                               }
                               // Each version of a neighbour table is a sighting, so a cable that moved ends
                               // when the next was seen.
                               for (auto& cable : said.cables) cable.stamp = {ClockBase::kCollector, time};
                               give(std::move(said));
                             });
}

// On a host that jobs share, a log that names no job is told by its processes.
bool IsOfOthers(const Observations& piece, const Processes& known) {
  return std::ranges::any_of(piece.refs, [&](const PartRef& ref) {
    const auto host = ref.kind == RefKind::kProcess ? known.find(DeviceKey(ref.device)) : known.end();
    return host != known.end() && !host->second.contains(ref.pid);
  });
}

bool IsOfAnotherSpace(const std::string& space, const JobRun& run) {
  return !space.empty() && !run.space.empty() && space != run.space;
}

// Gives the job's labels its id, and drops those of a job of the same name in another namespace.
void LabelOwnWorkloads(const JobRun& run, Observations& source) {
  if (run.space.empty()) return;
  std::erase_if(source.workloads, [&](const auto& one) {
    return one.detail.JobName() == run.Name() && IsOfAnotherSpace(one.detail.space, run);
  });
  for (auto& one : source.workloads) {
    if (one.detail.JobName() == run.Name()) one.detail.job = run.id;
  }
}

bool IsOfLargeJob(const Scope& scope) { return !scope.glanced.empty() || scope.placed; }

void KeepRanksOn(const std::set<std::string>& hosts, Observations& piece) {
  const auto elsewhere = [&](const auto& record) {
    const std::string& host = piece.ref(record.subject).device;
    return !host.empty() && !hosts.contains(DeviceKey(host));
  };
  if (std::erase_if(piece.memberships, elsewhere) + std::erase_if(piece.channels, elsewhere) +
          std::erase_if(piece.collectives, elsewhere) + std::erase_if(piece.attributes, elsewhere) >
      0)
    DropUnusedRefs(piece);
}

// When the records of this kind that are the job's were filed.
Interval WindowOf(RecordKind kind, bool named, const JobRun& run, const Scope& scope) {
  // What names no job may be the next one's.
  const Time end = run.end ? *run.end + (named ? kClockError : 1min) : Interval{}.to;
  // What a job says of itself may come a little before whatever first named it.
  if (kind == RecordKind::kJobSetup) return {run.start - 1min, named ? end : run.end.value_or(end)};
  return {std::max(run.start, scope.window.from), std::min(end, scope.window.to + kClockError)};
}

Result<void> GatherJob(Stores& stores, const JobRun& run, const Scope& scope, bool setup_only,
                       const Give& give) {
  // A large job has so many collectives that only the newest are read.
  const Time collectives_from =
      IsOfLargeJob(scope) ? std::min(scope.window.to, scope.newest) - kOfALargeJob : Interval{}.from;
  std::set<std::string> unnamed = Tags(run.hosts, WorkTag);
  if (scope.placed) {
    const std::set<std::string> wanted = Tags(*scope.placed, WorkTag);
    std::erase_if(unnamed, [&](const std::string& tag) { return !wanted.contains(tag); });
  }
  if (run.id == kUnnamedJob) unnamed.insert(WorkTag(""));
  Pieces pieces;
  Processes processes;
  for (const RecordKind kind : {RecordKind::kJobSetup, RecordKind::kEvents, RecordKind::kBulk}) {
    if (kind != RecordKind::kJobSetup && setup_only) break;
    for (const bool named : {true, false}) {
      const auto take = [&](Time time, Observations said) {
        if ((!said.collectives.empty() && time < collectives_from) || (!named && IsOfOthers(said, processes)))
          return;
        if (scope.placed) KeepRanksOn(*scope.placed, said);
        for (const auto& member : said.memberships) {
          if (named)
            processes[DeviceKey(said.ref(member.subject).device)].insert(said.ref(member.subject).pid);
        }
        Clip(said, {.to = scope.window.to + (scope.ended ? kClockError : 0s)});
        // One answer of a scheduler holds many jobs, and is the log of none.
        std::erase_if(said.jobs, [&](const auto& job) {
          return job.detail.id != run.Name() || IsOfAnotherSpace(job.detail.space, run);
        });
        for (auto& job : said.jobs) job.detail.id = run.id;
        LabelOwnWorkloads(run, said);
        if (said.jobs.empty()) said.job_id = run.id;
        pieces.Add(std::move(said));
      };
      Interval window = WindowOf(kind, named, run, scope);
      if (kind == RecordKind::kBulk && !named) window.from = std::max(window.from, collectives_from);
      TRY(stores.records.Read(kind, named ? std::set{JobTag(run.id)} : unnamed, window, take));
    }
  }
  pieces.GiveAll(give);
  return {};
}

Result<void> GatherDeviceRecords(Stores& stores, const Scope& scope, const Give& give) {
  std::set<std::string> keys = scope.devices;
  keys.insert(scope.glanced.begin(), scope.glanced.end());
  // Of the traffic of a large job or a large fleet, only the newest is read.
  Interval bulk = scope.window;
  const Time newest = std::min(scope.window.to, scope.newest);
  if (IsOfLargeJob(scope)) bulk.from = std::max(bulk.from, newest - kOfALargeJob);
  if (scope.survey) bulk.from = newest - 2 * kFlowBucket;
  Pieces pieces;
  for (const RecordKind kind : {RecordKind::kEvents, RecordKind::kBulk}) {
    const bool events = kind == RecordKind::kEvents;
    TRY(stores.records.Read(kind, Tags(keys, DeviceTag), events ? scope.window.Widened(kClockError) : bulk,
                            [&](Time, Observations said) {
                              Clip(said,
                                   {.to = scope.window.to + (events && scope.ended ? kClockError : 0s)});
                              pieces.Add(std::move(said));
                            }));
  }
  pieces.GiveAll(give);
  return {};
}

// One sample that shows that the host has GPU telemetry.
Result<DeviceSeries> GlanceAt(Stores& stores, const std::string& key, const Scope& scope,
                              const MetricAliases& aliases) {
  const auto is_vital = [&](std::string_view series) {
    const std::optional<SeriesMeaning> meaning = MeaningOf(LabelsOf(series).value_or(Labels{}), aliases);
    return meaning && std::ranges::count(kGpuVitals, meaning->signal) > 0;
  };
  const Interval recent{std::min(scope.window.to, scope.newest) - 3 * scope.interval - 30s, scope.window.to};
  DeviceSeries hot = stores.samples.Glance(key, is_vital);
  if (!hot.empty() && recent.Contains(hot.begin()->second.samples.front().time())) return hot;
  TRY_ASSIGN(DeviceSeries all, stores.ReadSamples(key, recent));
  const auto vital = std::ranges::find_if(all, is_vital, &DeviceSeries::value_type::first);
  return vital == all.end() ? DeviceSeries() : DeviceSeries{*vital};
}

Result<std::map<std::string, DeviceSeries>> ReadWatched(Stores& stores, const Scope& scope) {
  if (stores.watched == nullptr || scope.window.Length() <= 0s) return {};
  std::set<std::string> devices = scope.devices;
  if (scope.sampled)
    std::erase_if(devices, [&](const std::string& key) { return !scope.sampled->contains(key); });
  Interval window{scope.window.from, std::min(scope.window.to, scope.newest + scope.interval)};
  if (scope.survey) window.from = std::max(window.from, window.to - 4 * scope.interval - 1s);
  return stores.watched->Read(devices, window);
}

Observations ServersView(const Scope& scope, const Result<void>& watched) {
  Observations view{
      .report = {.path = "server", .formats = {"server"}, .status = SourceStatus::kRead, .queried = true}};
  if (!scope.left_out.empty() && !scope.rest_compared) {
    view.report.status = SourceStatus::kPartial;
    view.report.problems.push_back({.message = scope.left_out + "ask about a host to have it read"});
  }
  if (!watched) {
    view.report.status = SourceStatus::kPartial;
    view.report.problems.push_back(
        {.message = "some of the hosts' metrics were not read: " + ToString(watched.error())});
  }
  for (const std::string& host : scope.expected) {
    view.nodes.push_back({{.has_gpus = true}, static_cast<RefIndex>(view.refs.size())});
    view.refs.push_back({.device = host});
    view.ref_lines.push_back(0);
  }
  for (const std::string& name : scope.namesakes) view.aliases.push_back({.address = name, .name = name});
  if (scope.job) view.job_id = scope.job->id;
  view.bystander = true;
  return view;
}

}  // namespace

Result<void> Gather(Stores& stores, const Scope& scope, const MetricAliases& aliases, const Give& give) {
  Result<std::map<std::string, DeviceSeries>> watched = ReadWatched(stores, scope);
  for (const std::set<std::string>* const keys : {&scope.devices, &scope.glanced}) {
    const bool glance = keys == &scope.glanced;

    for (const std::string& key : *keys) {
      if (scope.sampled && !scope.sampled->contains(key)) continue;
      TRY_ASSIGN(DeviceSeries series,
                 glance ? GlanceAt(stores, key, scope, aliases) : stores.ReadSamples(key, scope.window));
      if (auto own = watched ? watched->extract(key) : decltype(watched)::value_type::node_type())
        series.merge(own.mapped());
      if (series.empty()) continue;
      Observations said =
          ObservationsOf(key, series, glance ? Thinning{.newest = 1} : scope.thinning, aliases);
      if (scope.job) LabelOwnWorkloads(*scope.job, said);
      give(std::move(said));
    }
  }
  give(ServersView(scope, StatusOf(watched)));
  Result<void> done = GatherStanding(stores, scope, give);
  if (done) done = GatherDeviceRecords(stores, scope, give);
  if (done && scope.job) done = GatherJob(stores, *scope.job, scope, false, give);
  for (const JobRun& run : scope.other_jobs) {
    if (done) done = GatherJob(stores, run, scope, true, give);
  }
  return done;
}

}  // namespace walkdown::inline live
