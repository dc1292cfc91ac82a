#include "live/intake/record_intake.h"

#include <fmt/format.h>

#include <algorithm>

#include <fnmatch.h>
#include "base/text.h"
#include "formats/redact.h"
#include "formats/stream/splice.h"
#include "live/intake/job_placement.h"
#include "live/intake/own_host.h"
#include "live/intake/own_series.h"
#include "model/observations/jobs_output.h"
#include "model/observations/scheduling.h"

/// @limits What the server takes in
/// - It takes {kMostLogStreams} log files in an hour, and refuses new ones beyond that.

namespace walkdown::inline live {
namespace {

constexpr std::size_t kMostLogStreams = 200'000;

// The host that a source names, or that its path does.
std::string HostNamedBy(const Observations& source, const FleetIndex& fleet) {
  if (const auto uname = std::ranges::find(source.aliases, "", &DeviceAlias::address);
      uname != source.aliases.end())
    return uname->name;
  for (const std::string_view component : Split(source.location, '/')) {
    for (const std::string_view name : {component, Before(component, "_")}) {
      if (const Device* const device = fleet.devices.Find(name)) return device->key;
    }
  }
  return {};
}

// False when it needs a host, and there is none.
bool NameDevices(Observations& source, const std::string& host) {
  for (PartRef& ref : source.refs) {
    if (!IsOnDevice(ref) || !ref.device.empty()) continue;
    if (host.empty() && IsJobsOutput(source.report)) continue;
    if (host.empty()) return false;
    ref.device = host;
  }
  std::erase_if(source.aliases, [](const DeviceAlias& alias) { return alias.address.empty(); });
  return true;
}

// A kernel and NCCL write a host's name without its domain.
void GiveDomain(Observations& source, const std::string& host) {
  for (PartRef& ref : source.refs) {
    if (IsOnDevice(ref) && Lower(ref.device) == DeviceKey(host)) ref.device = host;
  }
}

// For whom a shipped log speaks. Empty for a job's output, which is what a log is unless it is known to be a
// host's own.
std::optional<SpeaksFor> AuthorityOf(const LogBatch& batch, const ServerConfig& config) {
  const Provenance& from = batch.from;
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), from.file.c_str(), FNM_PATHNAME) == 0;
  };
  if (batch.of_user) return std::nullopt;
  if (std::ranges::any_of(config.host_logs, matches)) return SpeaksFor::kAnyHost;
  if (from.file == "journal") return from.host.empty() ? SpeaksFor::kAnyHost : SpeaksFor::kOwnHost;
  // Any user can give a file any name, so only its folder tells.
  if (from.file.starts_with('/') && IsNamedAsHostLog(from.file)) return SpeaksFor::kAnyHost;
  return std::nullopt;
}

// An older agent read a job's log for every format.
bool IsOfFollowedLog(const Observations& source) {
  return !source.job_id.empty() && !source.bystander &&
         std::ranges::count(source.report.formats, "agent") == 0;
}

// Notes the refusal when a process on the host gives the id of a job that does not run there.
bool IsOfAnotherJob(const Fleet& fleet, const std::string& job, const std::string& host, Time now,
                    Receipt& receipt) {
  const auto index = fleet.Read();
  if (!RunsElsewhere(*index, index->attempts.IdOn(job, host, now), index->devices.KeyOf(host), now))
    return false;
  if (receipt.refused++ == 0)
    receipt.why = fmt::format("a process on {} gives its job as {}, which the scheduler runs on other hosts",
                              Excerpt(host), Excerpt(job));
  return true;
}

Time NewestStamp(Observations& source, Time now) {
  std::optional<Time> newest;
  // An inventory is of now, however old the kernel's last line beside it, and a job's record is stamped with
  // its start.
  if (!source.cables.empty() || !source.attributes.empty() || !source.jobs.empty()) return now;
  ForEachStamp(source, [&](const Stamp& stamp, std::uint32_t) {
    if (stamp.base == ClockBase::kCollector || stamp.base == ClockBase::kHostUtc)
      newest = std::max(newest, std::optional(stamp.reading));
  });
  return std::min(newest.value_or(now), now);
}

}  // namespace

Result<RecordIntake::Stream*> RecordIntake::StreamAt(const std::string& path, Time now) {
  if (!streams_.contains(path)) {
    if (streams_.size() % 1024 == 1023)
      std::erase_if(streams_, [&](const auto& stream) { return now - stream.second.used > 1h; });
    if (streams_.size() >= kMostLogStreams)
      return Failure(ErrorKind::kUnavailable,
                     fmt::format("more than {} logs were written in the last hour", kMostLogStreams));
  }
  Stream& stream = streams_[path];
  stream.used = now;
  if (stream.next_line == 0) {
    TRY_ASSIGN(const std::uint32_t next, stores_.records.NextLine(path));
    stream.next_line = next;
  }
  return &stream;
}

void RecordIntake::ForgetLines() {
  const std::scoped_lock lock(mutex_);
  for (auto& [path, stream] : streams_) stream.next_line = 0;
  positions_.clear();
}

Result<Receipt> RecordIntake::WriteLogs(std::vector<LogBatch> batches, Time now, SpeaksFor speaks_for) {
  std::unique_lock lock(mutex_);
  Arrived arrived;
  RecordBatch stored;
  std::size_t entries = 0;
  Receipt misplaced;
  for (LogBatch& batch : batches) {
    Provenance& from = batch.from;
    if (from.job.empty()) from.job = JobInLogName(from.file);
    if (batch.of_user && IsOfAnotherJob(fleet_, from.job, from.host, now, misplaced)) continue;
    const std::string file =
        from.file.empty() ? from.job + ".log" : from.file.substr(from.file.starts_with('/') ? 1 : 0);
    StoredLog log{.from = from,
                  .path = fmt::format("logs/{}/{}", from.host.empty() ? "-" : from.host,
                                      file == ".log" ? "log" : file)};
    TRY_ASSIGN(Stream* const stream, StreamAt(log.path, now));
    for (const LogEntry& entry : batch.entries) {
      log.text.append(stream->redactor.Redact(entry.text)).push_back('\n');
      log.time = std::max(log.time, std::min(entry.time.value_or(entry.observed.value_or(now)), now));
    }
    log.from.host = DeviceKey(from.host);
    log.first_line = stream->next_line;
    stream->next_line += static_cast<std::uint32_t>(std::ranges::count(log.text, '\n'));
    entries += batch.entries.size();
    const std::optional<SpeaksFor> authority = AuthorityOf(batch, *settings_.Get());
    if (!authority && log.text.contains("NVRM: Xid")) ++counters_.not_believed;
    Observations said =
        (authority ? stream->of_host : stream->of_job).Read(log.path, batch.entries, log.first_line);
    // A job that only its last line names would seem to be another than the one before it.
    said.job_id = authority ? "" : from.job;
    said.ci_run = from.ci_run;
    if (!said.report.formats.empty())
      arrived.push_back({std::move(said),
                         {from.host, std::max(speaks_for, authority.value_or(SpeaksFor::kAnyHost))},
                         log.time});
    stored.logs.push_back(std::move(log));
  }
  Result<Receipt> receipt = Store(std::move(arrived), std::move(stored), now, lock);
  if (receipt) counters_.log_entries += entries;
  return Together(misplaced, receipt);
}

Result<void> RecordIntake::WriteSpans(std::vector<Span> spans, Time now) {
  const std::size_t count = spans.size();
  for (Span& span : spans) span.from.host = DeviceKey(span.from.host);
  Result<void> stored = stores_.Room();
  if (stored) stored = stores_.records.Put({.spans = std::move(spans)}, now);
  if (stored) counters_.spans += count;
  return stored;
}

Result<bool> RecordIntake::IsRepeated(const StreamBatch& batch) {
  if (batch.agent.empty()) return false;
  if (const auto known = positions_.find({batch.agent, batch.boot_id}); known != positions_.end()) {
    const std::uint64_t last = known->second;
    if (batch.sequence > last) counters_.missed_batches += batch.sequence - last - 1;
    return batch.sequence <= last;
  }
  TRY_ASSIGN(const std::optional<std::uint64_t> last, stores_.records.Sequence(batch.agent, batch.boot_id));
  if (!last || batch.sequence > *last) return false;
  NotePosition({batch.agent, batch.boot_id, *last});
  return true;
}

void RecordIntake::NotePosition(const StreamPosition& position) {
  if (positions_.size() >= kMostLogStreams) positions_.clear();
  std::uint64_t& last = positions_[{position.agent, position.boot_id}];
  last = std::max(last, position.sequence);
}

Result<Receipt> RecordIntake::Write(StreamBatch batch, const Shipper& shipper, Time now) {
  const std::string& host = shipper.host;
  std::unique_lock lock(mutex_);
  TRY_ASSIGN(const bool repeated, IsRepeated(batch));
  counters_.repeated_batches += repeated ? 1U : 0U;
  if (repeated) return Receipt{};
  Arrived arrived;
  Receipt misplaced;
  for (Observations& source : batch.sources) {
    // A file with the job's id in its name may be read from any host of a shared file system.
    if (!batch.agent.empty() && source.job_id != JobInLogName(source.report.path) &&
        IsOfAnotherJob(fleet_, source.job_id, host, now, misplaced))
      continue;
    if (!batch.agent.empty()) RedactRecords(source);
    if (!batch.agent.empty() && IsOfFollowedLog(source)) KeepWhatAJobKnows(source);
    if (source.job_id.empty()) source.job_id = JobInLogName(source.report.path);
    // Every host has a dmesg.txt.
    if (!host.empty() && !source.report.path.starts_with(host + "/"))
      source.report.path.insert(0, host + "/");
    const Time time = NewestStamp(source, now);
    arrived.push_back({std::move(source), shipper, time});
  }
  RecordBatch stored;
  if (!batch.agent.empty()) stored.position = {batch.agent, batch.boot_id, batch.sequence};
  Result<Receipt> receipt = Store(std::move(arrived), std::move(stored), now, lock);
  if (receipt && !batch.agent.empty()) {
    NotePosition({batch.agent, batch.boot_id, batch.sequence});
    ++counters_.batches;
  }
  return Together(misplaced, receipt);
}

void RecordIntake::FlagNewWiring(const FleetIndex& fleet, Filed& filed) {
  if (wiring_.size() > kMostLogStreams) wiring_.clear();
  for (const Record& record : filed.records) {
    const Observations& said = record.said;
    if (said.cables.empty()) continue;
    std::string cables;
    for (const auto& cable : said.cables) {
      for (const PartRef& end : {said.ref(cable.subject), said.ref(cable.detail.far_end)})
        cables.append(end.device).append(end.netdev).append(end.name);
    }
    const std::size_t hash = std::hash<std::string>()(cables);
    const std::size_t before = std::exchange(wiring_[record.slot], hash);
    const Device* const device =
        before == hash ? nullptr : fleet.devices.Find(said.ref(said.cables.front().subject).device);
    if (device == nullptr) continue;
    // After a restart, every host's wiring is heard for the first time. That is as little news as a job's
    // start.
    const auto runs = fleet.attempts.JobsOn(*device, record.time);
    filed.flags.push_back(before == 0 && !runs.empty() && runs.front()->RunsAt(record.time)
                              ? Flag{.job = runs.front()->id, .alarm = Alarm::kFaint}
                              : Flag{.device = device->key, .alarm = Alarm::kTrend});
  }
}

Result<Receipt> RecordIntake::File(Arrived arrived, SampleBatch& samples, Filed& filed, Time now) {
  const std::string timezone = settings_.Get()->timezone;
  const TimeZone zone = timezone.empty() ? TimeZone() : TimeZone::Named(timezone).value_or(TimeZone());
  Receipt receipt;
  const auto fleet = fleet_.Edit();
  for (auto& [source, shipper, time] : arrived) {
    if (shipper.speaks_for == SpeaksFor::kOwnHost) {
      receipt = Together(receipt, OwnHost(shipper.host, *fleet, now).Confine(source)).value_or(receipt);
      if (source.report.formats.empty()) continue;
    } else if (IsJobsOutput(source.report)) {
      KeepWhatAJobKnows(source);
    }
    const std::string host = shipper.host.empty() ? HostNamedBy(source, *fleet) : shipper.host;
    if (!NameDevices(source, host)) {
      if (receipt.refused++ == 0)
        receipt.why = fmt::format("nothing names the host of {}", Excerpt(source.report.path));
      continue;
    }
    if (!fleet->devices.Namesakes(host).empty()) GiveDomain(source, host);
    MoveSeries(source, samples);
    FileSource(std::move(source), {host, time, now, zone, !timezone.empty()}, *fleet, filed);
  }
  FlagNewWiring(*fleet, filed);
  TRY(fleet->Save(stores_.state, false));
  return receipt;
}

Result<Receipt> RecordIntake::Store(Arrived arrived, RecordBatch batch, Time now,
                                    std::unique_lock<std::mutex>& lock) {
  TRY(stores_.Room());
  SampleBatch samples;
  Filed filed;
  TRY_ASSIGN(const Receipt receipt, File(std::move(arrived), samples, filed, now));
  // Samples do no harm if they come twice. So they go first, and alone they need no position and no lock, and
  // can share a sync with those of other senders.
  const bool samples_alone = filed.records.empty() && batch.logs.empty();
  if (samples_alone) lock.unlock();
  const Result<Receipt> sampled = samples.series.empty() ? Receipt{} : samples_.Write(samples, now);
  if (samples_alone) lock.lock();
  TRY(sampled);
  batch.records = std::move(filed.records);
  batch.forward_logs = !settings_.Get()->forward.url.empty();
  if (!samples_alone) TRY(stores_.records.Put(batch, now));
  const auto fleet = fleet_.Edit();
  for (const Flag& flag : filed.flags) fleet->Raise(flag);
  return receipt.refused == 0 ? *sampled : receipt;
}

}  // namespace walkdown::inline live
