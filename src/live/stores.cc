#include "live/stores.h"

#include <algorithm>
#include <random>
#include <tuple>

#include "base/disk.h"
#include "base/text.h"
#include "live/intake/misdated_samples.h"

namespace walkdown::inline live {

std::string RandomName(std::size_t bytes) {
  std::random_device source;
  std::string random(bytes, '\0');
  std::ranges::generate(random, [&] { return static_cast<char>(source()); });
  return Hexadecimal(random);
}

Stores::Stores(const ServerConfig& config)
    : samples(config.data, config.store.fsync && !config.cluster),
      data_(config.data),
      files_(ObjectsInFolder(config.data)) {}

Result<void> Stores::Connect(const ClusterConfig& cluster, const Clock& now) {
  const Result<HttpSend> write = MakeHttpClient(cluster.write);
  TRY_ASSIGN(const HttpSend query, write ? MakeHttpClient(cluster.query) : write);
  remote.emplace(cluster.name, *write, query, now);
  leases.emplace(lease_state_, RandomName(8), cluster.lease,
                 [] { return MonotonicTime().time_since_epoch(); });
  Result<void> opened = state.Connect({cluster.postgres, cluster.name + "_state"});
  if (opened) opened = lease_state_.Connect({cluster.postgres, cluster.name + "_state"});
  return opened ? records.Connect({cluster.postgres, cluster.name + "_records"}) : opened;
}

Result<void> Stores::OpenEmbedded(bool fsync) {
  TRY(state.Open(data_ + "/state.db", fsync));
  TRY(records.Open(data_ + "/records.db", fsync));
  // Remediation opens its ledger later, and then finds it mended.
  StateStore ledger;
  TRY(ledger.Open(data_ + "/remediation.db", fsync));
  for (const std::string& damage : ledger.condition().TakeDamage()) files_condition_.Report(damage);
  return {};
}

Result<std::vector<std::string>> Stores::Open(const ServerConfig& config, const Clock& now) {
  TRY(config.cluster ? Connect(*config.cluster, now) : OpenEmbedded(config.store.fsync));
  if (remote) TRY(unconfirmed.emplace(data_ + "/unconfirmed", config.store.fsync).Open());
  if (!config.cold.folder.empty()) cold.emplace(state, ObjectsInFolder(config.cold.folder));
  if (!config.cold.s3.url.empty()) {
    TRY_ASSIGN(HttpSend send, MakeHttpClient(config.cold.s3));
    cold.emplace(state, ObjectsInS3(std::move(send)));
  }
  TRY_ASSIGN(std::vector<std::string> damage, samples.Open());
  std::ranges::move(TakeDamage(), std::back_inserter(damage));
  return damage;
}

std::vector<StoreCondition*> Stores::Conditions() {
  std::vector all{&samples.condition(), &records.condition(), &state.condition(), &files_condition_,
                  &remote_condition_};
  if (unconfirmed) all.push_back(&unconfirmed->condition());
  return all;
}

std::vector<std::string> Stores::TakeDamage() {
  std::vector<std::string> damage;
  for (StoreCondition* const condition : Conditions())
    std::ranges::move(condition->TakeDamage(), std::back_inserter(damage));
  return damage;
}

Result<void> Stores::Health() {
  TRY(Room());
  for (const StoreCondition* const condition : Conditions()) TRY(condition->LastWrite());
  return {};
}

// A server that is unhealthy may be sent no more writes, so it must find out by itself that they would
// succeed.
Result<void> Stores::Tend() {
  // A disk with room for only the small writes below is still full.
  constexpr std::size_t kTrialBytes = std::size_t{1} << 20U;
  const auto failing = [](const StoreCondition* condition) { return !condition->LastWrite(); };
  if (std::ranges::any_of(Conditions(), failing)) {
    const Result<void> written = WriteDurably(data_, "trial", std::string(kTrialBytes, 'x'));
    Remove(data_ + "/trial");
    TRY(files_condition_.NoteWrite(written));
    if (unconfirmed) std::ignore = unconfirmed->condition().NoteWrite({});
  }
  if (remote && failing(&remote_condition_)) std::ignore = remote_condition_.NoteWrite(remote->TryWriting());
  const Result<void> tended = records.Tend();
  TRY(state.Tend());
  return tended;
}

Result<Time> Stores::DroppedUntil() {
  TRY_ASSIGN(const std::optional<Document> dropped, state.Get("dropped", ""));
  return Time(Duration(dropped ? dropped->rank : 0));
}

Result<void> Stores::NoteDropped(Time until) {
  TRY_ASSIGN(const Time known, DroppedUntil());
  return state.Put(
      {.kind = "dropped", .rank = std::max(known, until).time_since_epoch().count(), .body = "{}"});
}

Result<void> Stores::WriteRemote(std::string_view request, const UnconfirmedSamples::Batch& batch) {
  if (request.empty()) return {};
  Result<void> written = remote->Write(request);
  // What it refuses for good is no fault of the store, and it has taken the rest.
  const bool taken = written || written.error().kind == ErrorKind::kMalformed;
  TRY(remote_condition_.NoteWrite(taken ? Result<void>() : written));
  TRY(unconfirmed->Keep(batch));
  return written;
}

Result<void> Stores::Room() const {
  if (leases && !leases->Held())
    return Failure(ErrorKind::kUnavailable, "this server holds no lease in PostgreSQL");
  if (!over_cap) return {};
  return Failure(ErrorKind::kUnavailable,
                 "the store has reached store.disk_cap, and holds nothing older than today to drop");
}

Result<DeviceSeries> Stores::ReadSamples(const std::string& device, const Interval& window) {
  // In this order, a day that moves in between is read twice, and never missed.
  Result<DeviceSeries> series = remote ? remote->Read(device, window) : samples.Read(device, window);
  if (series && !series->empty()) TRY(LeaveOutMisdated(state, device, *series));
  if (!series || !cold) return series;
  TRY(cold->ReadRollups(device, window, *series));
  // A remote store may keep its samples for longer than the hot period, and they are the better of the two.
  for (auto& [key, stored] : *series) {
    if (!remote || stored.samples.empty()) continue;
    Rollups& rollups = stored.rollups;
    for (std::vector<Sample>* const column : {&rollups.minimum, &rollups.maximum, &rollups.mean}) {
      std::erase_if(*column, [first = stored.samples.front().milliseconds](const Sample& sample) {
        return sample.milliseconds >= first;
      });
    }
  }
  ClipTo(window, *series);
  return series;
}

Result<std::vector<Span>> Stores::ReadSpans(const Search& search) {
  Result<std::vector<Span>> spans = records.Spans(search);
  if (!spans || !cold) return spans;
  TRY_ASSIGN(std::vector<Span> older, cold->Spans(search));
  std::set<std::string> seen;
  for (const Span& span : *spans) seen.insert(span.trace_id + span.span_id);
  for (Span& span : older) {
    if (std::ssize(*spans) < search.limit && seen.insert(span.trace_id + span.span_id).second)
      spans->push_back(std::move(span));
  }
  std::ranges::stable_sort(*spans, {}, [](const Span& span) { return span.time.from; });
  return spans;
}

Result<std::string> Stores::ReadFile(const std::string& path) {
  Result<std::string> bytes = files_->Get(path);
  return !bytes && bytes.error().kind == ErrorKind::kNotFound && cold ? cold->Read(path) : bytes;
}

Result<void> Stores::PutFile(const std::string& path, std::string_view bytes, Time time) {
  return shared() ? cold->Keep(path, bytes, time) : files_condition_.NoteWrite(files_->Put(path, bytes));
}

Result<void> Stores::RetireFile(const std::string& path, Time time) {
  if (cold) {
    const Result<std::string> bytes = files_->Get(path);
    if (!bytes) return bytes.error().kind == ErrorKind::kNotFound ? Result<void>() : StatusOf(bytes);
    TRY(cold->Keep(path, *bytes, time));
  }
  return files_->Delete(path);
}

Result<void> Stores::DeleteFile(const std::string& path) {
  const Result<void> deleted = files_->Delete(path);
  return deleted && cold ? cold->Drop(path) : deleted;
}

}  // namespace walkdown::inline live
