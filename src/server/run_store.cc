#include "server/run_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/disk.h"
#include "base/text.h"
#include "runs/compare/compare.h"
#include "runs/keeping.h"

/// @limits What the server keeps
/// - It keeps {kMostRuns} test runs, in up to an eighth of `store.disk_cap`, and drops the oldest. A run
///   whose manifest is over {kLargestManifest bytes} is refused. A run's files go after `full_resolution`,
///   and its manifest and profiles after `retention`.
/// - The profiles of jobs take up to a sixteenth of the cap, and go after `full_resolution`.

namespace walkdown::inline server {
namespace {

// Their manifests are in memory.
constexpr std::size_t kMostRuns = 50'000;
constexpr std::size_t kLargestManifest = std::size_t{1} << 20U;

std::string RunPath(const TestRun& run, const std::string& name) {
  return fmt::format("runs/{}/{}", run.id, name);
}

}  // namespace

RunStore::RunStore(Monitor& monitor, const Log& log)
    : monitor_(monitor),
      folder_(monitor.settings.Get()->data + "/runs"),
      files_([&monitor](const TestRun& run, const std::string& name) -> Result<std::string> {
        // Saves a request for what was never there.
        if (!run.files.contains(name)) return Failure(ErrorKind::kNotFound, "the run has no " + name);
        return monitor.stores.ReadFile(RunPath(run, name));
      }) {
  Stores& stores = monitor.stores;
  RunList list = stores.shared() ? RunList() : ListRuns(folder_);
  std::ranges::for_each(list.notes, log);
  for (TestRun& run : list.runs) {
    if (!stores.cold) break;
    const Result<std::vector<std::string>> paths = stores.cold->PathsUnder(RunPath(run, ""));
    if (!paths)
      log(fmt::format("cannot find the older files of run {}: {}", run.id, ToString(paths.error())));
    for (const std::string& path : paths.value_or(std::vector<std::string>()))
      run.files.emplace(FileName(path));
  }
  Publish(std::move(list.runs));
}

Result<void> RunStore::CatchUp() {
  TRY_ASSIGN(const std::vector<Document> added,
             monitor_.stores.shared() ? monitor_.stores.state.List({.kind = "run", .from = added_ + 1})
                                      : std::vector<Document>());
  if (added.empty()) return {};
  std::set<std::string> ids;
  for (const Document& document : added) ids.insert(document.key);
  std::vector<TestRun> all = *Published();
  std::erase_if(all, [&](const TestRun& run) { return ids.contains(run.id); });
  for (const Document& document : added) {
    Result<TestRun> run = ParseManifest(document.body);
    if (!run) return Failure(ErrorKind::kUnreadable, ToString(run.error()), "run " + document.key);
    all.push_back(std::move(*run));
  }
  added_ = added.front().rank;
  Publish(std::move(all));
  return {};
}

RunStore::Snapshot RunStore::runs() {
  if (monitor_.stores.shared()) {
    const std::scoped_lock lock(change_mutex_);
    // A store that is away is logged by the lease, and what was read last still holds.
    std::ignore = CatchUp();
  }
  return Published();
}

RunStore::Snapshot RunStore::Published() const {
  const std::scoped_lock lock(mutex_);
  return runs_;
}

void RunStore::Publish(std::vector<TestRun> runs) {
  SortRuns(runs);
  Snapshot fresh = std::make_shared<std::vector<TestRun>>(std::move(runs));
  const std::scoped_lock lock(mutex_);
  runs_.swap(fresh);
}

// A test's log is stored and never diagnosed: what it prints is no news of the live fleet.
Result<void> RunStore::FileRecords(const TestRun& run, const PackedFiles& files, Time now) {
  constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
  const Provenance from{.host = DeviceKey(run.host), .ci_run = run.ci_job_id};
  RecordBatch batch;
  std::uint32_t line = 1;
  for (std::string_view rest = files.contains(run_file::kLog) ? std::string_view(files.at(run_file::kLog))
                                                              : "";
       !rest.empty();) {
    const std::size_t end =
        rest.size() <= kPieceBytes ? rest.size() : std::min(rest.rfind('\n', kPieceBytes), kPieceBytes) + 1;
    StoredLog& log = batch.logs.emplace_back(
        StoredLog{from, RunPath(run, run_file::kLog), now, line, std::string(rest.substr(0, end))});
    if (!log.text.ends_with('\n')) log.text += '\n';
    line += static_cast<std::uint32_t>(std::ranges::count(log.text, '\n'));
    rest.remove_prefix(end);
  }
  Result<std::vector<Span>> spans =
      SpansIn(files.contains(run_file::kTraces) ? std::string_view(files.at(run_file::kTraces)) : "");
  if (!spans) return Failure(spans.error().kind, spans.error().message, run_file::kTraces);
  for (Span& span : batch.spans = std::move(*spans)) span.from = from;
  batch.forward_logs = !monitor_.settings.Get()->forward.url.empty();
  return monitor_.stores.records.Put(batch, now);
}

Result<void> RunStore::PutManifest(const TestRun& run) {
  Stores& stores = monitor_.stores;
  return stores.shared() ? stores.state.Append({.kind = "run", .key = run.id, .body = ManifestOf(run)})
                         : stores.PutFile(RunPath(run, run_file::kManifest), ManifestOf(run), run.start);
}

// The manifest goes last, and makes it a run.
Result<void> RunStore::Keep(TestRun& run, const PackedFiles& files) {
  Stores& stores = monitor_.stores;
  Result<void> stored;
  run.files.clear();
  for (const auto& [name, bytes] : files) {
    if (stored) stored = stores.PutFile(RunPath(run, name), bytes, run.start);
    run.files.insert(name);
  }
  if (stored) stored = PutManifest(run);
  if (!stored) Remove(fmt::format("{}/{}", folder_, run.id));
  return stored;
}

Result<TestRun> RunStore::Add(std::string_view body, Time now) {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  TRY(monitor_.stores.Room());
  TRY_ASSIGN(PackedFiles files, UnpackRun(body, config->limits.upload));
  if (files[run_file::kManifest].size() > kLargestManifest)
    return Failure(ErrorKind::kTooLarge, "it is over 1 MiB", run_file::kManifest);
  Result<TestRun> run = ParseManifest(files[run_file::kManifest]);
  if (!run) return Failure(run.error().kind, ToString(run.error()), run_file::kManifest);
  files.erase(run_file::kManifest);
  // That takes an admin.
  run->accepted = false;

  const std::scoped_lock lock(change_mutex_);
  TRY(CatchUp());
  std::vector<TestRun> all = *Published();
  if (const auto known = std::ranges::find(all, run->id, &TestRun::id); known != all.end()) return *known;
  run->anomalous = run->anomalous || Compare(*run, all, nullptr).Slower();
  Result<void> stored = FileRecords(*run, files, now);
  if (!KeepsProfile(*run, all))
    std::erase_if(files, [](const auto& file) { return file.first.starts_with("profile"); });
  if (!run->Eventful() && !IsSampled(run->trace_id, config->traces.keep)) files.erase(run_file::kTraces);
  if (stored) stored = Keep(*run, files);
  TRY(stored);
  all.push_back(*run);
  Publish(std::move(all));
  // If this fails, its traces are only decided later.
  std::ignore = monitor_.stores.records.HastenTraces(run->trace_id, run->ci_job_id);
  return run;
}

Result<void> RunStore::Accept(std::string_view id) {
  const std::scoped_lock lock(change_mutex_);
  TRY(CatchUp());
  std::vector<TestRun> all = *Published();
  const auto run = std::ranges::find(all, id, &TestRun::id);
  if (run == all.end()) return Failure(ErrorKind::kNotFound, "there is no run " + Excerpt(id));
  TRY(runs::Accept(*run));
  TRY(PutManifest(*run));
  Publish(std::move(all));
  return {};
}

Result<void> RunStore::Age(Time now) {
  const StoreConfig store = monitor_.settings.Get()->store;
  Stores& stores = monitor_.stores;
  const std::scoped_lock lock(change_mutex_);
  std::vector<TestRun> all = *Published();
  std::uint64_t bytes = BytesUnder(folder_);
  const auto over = [&] { return bytes > store.disk_cap / 8; };
  Result<void> done;
  for (TestRun& run : all) {
    if (!over() && now - run.start <= store.full_resolution) break;
    // A good run's profile is what a later one is held against.
    std::erase_if(run.files, [&](const std::string& name) {
      if (!done || (!over() && !stores.cold && name == run_file::kProfile)) return false;
      bytes -= std::min(bytes, BytesUnder(fmt::format("{}/{}/{}", folder_, run.id, name)));
      done = stores.RetireFile(RunPath(run, name), run.start);
      return done && !stores.cold;
    });
  }
  std::size_t left = all.size();
  const Time oldest = now - std::max(store.retention, store.full_resolution);
  const std::set<std::string> baselines = BaselinesOfRegressions(all, oldest);
  std::erase_if(all, [&](const TestRun& run) {
    const bool goes = !baselines.contains(run.id) && (over() || left-- > kMostRuns || run.start < oldest);
    if (!goes || !done) return false;
    const std::string own = fmt::format("{}/{}", folder_, run.id);
    bytes -= std::min(bytes, BytesUnder(own));
    Remove(own);
    if (stores.shared()) done = stores.state.Put({.kind = "run", .key = run.id});
    return true;
  });
  Publish(std::move(all));
  return done;
}

}  // namespace walkdown::inline server
