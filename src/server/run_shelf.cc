#include "server/run_shelf.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/disk.h"
#include "base/text.h"
#include "runs/compare.h"

namespace walkdown {
namespace {

// Their manifests are in memory.
constexpr std::size_t kMostRuns = 50'000;
constexpr std::size_t kLargestManifest = std::size_t{1} << 20U;

}  // namespace

RunShelf::RunShelf(Monitor& monitor, const Log& log)
    : monitor_(monitor), folder_(monitor.settings.Get()->data + "/runs"), files_(FilesIn(folder_)) {
  RunList list = ListRuns(folder_);
  std::ranges::for_each(list.notes, log);
  Publish(std::move(list.runs));
}

RunShelf::Snapshot RunShelf::runs() const {
  const std::scoped_lock lock(mutex_);
  return runs_;
}

void RunShelf::Publish(std::vector<TestRun> runs) {
  SortRuns(runs);
  Snapshot fresh = std::make_shared<std::vector<TestRun>>(std::move(runs));
  const std::scoped_lock lock(mutex_);
  runs_.swap(fresh);
}

// A test's log is stored and never diagnosed: what it prints is no news of the live fleet.
Result<void> RunShelf::FileRecords(const TestRun& run, const PackedFiles& files, Time now) {
  constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;
  const Provenance from{.host = DeviceKey(run.host), .ci_run = run.ci_job_id};
  RecordBatch batch;
  std::uint32_t line = 1;
  for (std::string_view rest = files.contains(run_file::kLog) ? std::string_view(files.at(run_file::kLog))
                                                              : "";
       !rest.empty();) {
    const std::size_t end =
        rest.size() <= kPieceBytes ? rest.size() : std::min(rest.rfind('\n', kPieceBytes), kPieceBytes) + 1;
    StoredLog& log =
        batch.logs.emplace_back(StoredLog{from, fmt::format("runs/{}/{}", run.id, run_file::kLog), now, line,
                                          std::string(rest.substr(0, end))});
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

Result<TestRun> RunShelf::Add(std::string_view body, Time now) {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  if (const Result<void> room = monitor_.stores.Room(); !room) return std::unexpected(room.error());
  Result<PackedFiles> files = UnpackRun(body, config->limits.upload);
  if (!files) return std::unexpected(files.error());
  if ((*files)[run_file::kManifest].size() > kLargestManifest)
    return Failure(ErrorKind::kTooLarge, "it is over 1 MiB", run_file::kManifest);
  Result<TestRun> run = ParseManifest((*files)[run_file::kManifest]);
  if (!run) return Failure(run.error().kind, ToString(run.error()), run_file::kManifest);
  files->erase(run_file::kManifest);

  const std::scoped_lock lock(change_mutex_);
  std::vector<TestRun> all = *runs();
  if (const auto known = std::ranges::find(all, run->id, &TestRun::id); known != all.end()) return *known;
  run->anomalous = run->anomalous || Compare(*run, all, nullptr).Slower();
  Result<void> stored = FileRecords(*run, *files, now);
  if (!KeepsProfile(*run, all))
    std::erase_if(*files, [](const auto& file) { return file.first.starts_with("profile"); });
  if (!run->Eventful() && !IsSampled(run->trace_id, config->traces.keep)) files->erase(run_file::kTraces);
  const std::string own = fmt::format("{}/{}", folder_, run->id);
  if (stored) stored = MakeFolder(own);
  run->files.clear();
  for (const auto& [name, bytes] : *files) {
    if (stored) stored = WriteDurably(own, name, bytes);
    run->files.insert(name);
  }
  if (stored) stored = WriteDurably(own, run_file::kManifest, ManifestOf(*run));
  if (stored) stored = SyncFolder(folder_);
  if (!stored) {
    Remove(own);
    return std::unexpected(stored.error());
  }
  all.push_back(*run);
  Publish(std::move(all));
  // If this fails, its traces are only decided later.
  std::ignore = monitor_.stores.records.HastenTraces(run->trace_id, run->ci_job_id);
  return run;
}

void RunShelf::Age(Time now) {
  const StoreConfig store = monitor_.settings.Get()->store;
  const std::scoped_lock lock(change_mutex_);
  std::vector<TestRun> all = *runs();
  std::uint64_t bytes = BytesUnder(folder_);
  const auto over = [&] { return bytes > store.disk_cap / 8; };
  const auto remove = [&](const std::string& path) {
    bytes -= std::min(bytes, BytesUnder(path));
    Remove(path);
  };
  for (TestRun& run : all) {
    if (!over() && now - run.start <= store.full_resolution) break;
    // A good run's profile is what a later one is held against.
    std::erase_if(run.files, [&](const std::string& name) {
      const bool goes = over() || name != run_file::kProfile;
      if (goes) remove(fmt::format("{}/{}/{}", folder_, run.id, name));
      return goes;
    });
  }
  std::size_t left = all.size();
  std::erase_if(all, [&](const TestRun& run) {
    const bool goes =
        over() || left-- > kMostRuns || now - run.start > std::max(store.retention, store.full_resolution);
    if (goes) remove(fmt::format("{}/{}", folder_, run.id));
    return goes;
  });
  Publish(std::move(all));
}

}  // namespace walkdown
