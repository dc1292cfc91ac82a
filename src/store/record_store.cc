#include "store/record_store.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "formats/stream/stream.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

constexpr std::size_t kLargestBody = std::size_t{1} << 30U;

std::int64_t Number(RecordKind kind) { return static_cast<std::int64_t>(kind); }

}  // namespace

Result<void> RecordStore::PutRecord(const Record& record) {
  std::string body = EncodeBatch();
  AppendSource(record.said, body);
  const auto hash = static_cast<std::int64_t>(XXH3_64bits(body.data(), body.size()));
  const Time open = Interval{}.to;
  const bool standing = record.kind == RecordKind::kStanding;
  if (standing) {
    if (database_->Integer("SELECT 1 FROM records INDEXED BY records_by_slot WHERE kind = 0 AND slot = ? AND "
                           "until = ? AND hash = ?",
                           {record.slot, open, hash}) == 1)
      return {};
    TRY(database_->Run(
        "UPDATE records INDEXED BY records_by_slot SET until = ? WHERE kind = 0 AND slot = ? AND until = ?",
        {record.time, record.slot, open}));
  }
  TRY_ASSIGN(
      const std::int64_t id,
      database_->Integer(
          "INSERT INTO records (kind, since, until, slot, hash, body) VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
          {Number(record.kind), record.time, standing ? open : record.time, record.slot, hash,
           Blob{Zstd(body)}}));
  for (const std::string& tag : record.tags) {
    TRY(database_->Run("INSERT INTO tags VALUES (?, ?, ?, ?)", {tag, Number(record.kind), record.time, id}));
  }
  return {};
}

Result<void> RecordStore::Put(const RecordBatch& batch, Time now) {
  if (batch.records.empty() && batch.logs.empty() && batch.spans.empty() && !batch.position) return {};
  const std::scoped_lock lock(mutex_);
  return condition_.NoteWrite(database_->Transaction([&] {
    Result<void> done;
    if (const std::optional<StreamPosition>& at = batch.position) {
      // Two servers may each have been given one batch, and the second waits here for the first.
      bool advanced = false;
      done = database_->Run(
          "INSERT INTO streams VALUES (?, ?, ?, ?) ON CONFLICT (agent, boot_id) DO UPDATE SET sequence = "
          "excluded.sequence, stored = excluded.stored WHERE streams.sequence < excluded.sequence RETURNING "
          "sequence",
          {at->agent, at->boot_id, static_cast<std::int64_t>(at->sequence), now},
          [&](const Row&) { advanced = true; });
      if (!advanced) return done;
    }
    for (const Record& record : batch.records) {
      if (done) done = PutRecord(record);
    }
    for (const StoredLog& log : batch.logs) {
      if (done)
        done = database_->Run("INSERT INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              {log.path, log.from.host, log.from.job, log.from.ci_run, log.time,
                               std::int64_t{log.first_line}, std::ranges::count(log.text, '\n'),
                               Blob{Zstd(log.text)}, std::int64_t{batch.forward_logs ? 1 : 0}});
    }
    for (const Span& span : batch.spans) {
      if (done)
        done = database_->Run(
            "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            {span.trace_id, span.span_id, span.parent_id, span.name, span.from.host, span.from.job,
             span.from.ci_run, span.time.from, span.time.to, std::int64_t{span.failed ? 1 : 0},
             Blob{span.attributes}, Blob{span.message}, now, Blob{span.origin}, now});
    }
    return done;
  }));
}

Result<void> RecordStore::Read(RecordKind kind, const std::set<std::string>& tags, const Interval& window,
                               const std::function<void(Time, Observations)>& visit) {
  struct Packed {
    Time time;
    std::string body;
  };
  std::map<std::int64_t, Packed> found;
  const auto keep = [&](const Row& row) {
    if (!found.contains(row.Integer(0))) found.emplace(row.Integer(0), Packed{row.Moment(1), row.Text(2)});
  };
  // A slot's first version stands for the time before it too: it is the best that is known.
  constexpr std::string_view kVersions =
      "SELECT id, r.since, body FROM tags JOIN records r ON id = record WHERE tag = ?1 AND tags.kind = ?2 "
      "AND until >= ?3 "
      "AND (r.since <= ?4 OR id = (SELECT min(id) FROM records INDEXED BY records_by_slot WHERE kind = 0 AND "
      "slot = r.slot))";
  constexpr std::string_view kMoments =
      "SELECT id, r.since, body FROM tags JOIN records r ON id = record WHERE tag = ?1 AND tags.kind = ?2 "
      "AND tags.since BETWEEN ?3 AND ?4";
  for (const std::string& tag : tags) {
    const std::scoped_lock lock(mutex_);
    TRY(database_->Run(kind == RecordKind::kStanding ? kVersions : kMoments,
                       {tag, Number(kind), window.from, window.to}, keep));
  }

  for (const auto& [id, packed] : found) {
    const Result<std::string> body = Decompress("zstd", packed.body, kLargestBody);
    Result<StreamBatch> batch = IfOk(body, [&] { return DecodeBatch(*body); });
    if (!batch) {
      condition_.Report(
          fmt::format("the stored record {} is damaged, and is skipped: {}", id, batch.error().message));
      continue;
    }
    for (Observations& said : batch->sources) visit(packed.time, std::move(said));
  }
  return {};
}

Result<std::vector<StoredLog>> RecordStore::Logs(const Search& search) {
  std::vector<StoredLog> logs;
  const auto keep = [&](const Row& row) {
    const Result<std::string> text = Decompress("zstd", row.Bytes(6), kLargestBody);
    if (!text)
      condition_.Report(fmt::format("the stored lines from {}:{} are damaged", row.Bytes(0), row.Integer(5)));
    logs.push_back({.from = {.host = row.Text(1), .job = row.Text(2), .ci_run = row.Text(3)},
                    .path = row.Text(0),
                    .time = row.Moment(4),
                    .first_line = static_cast<std::uint32_t>(row.Integer(5)),
                    .text = text.value_or("(damaged)\n")});
  };
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run(
      "SELECT path, host, job, ci_run, time, first_line, text FROM logs WHERE ?1 IN ('', path) AND ?2 IN "
      "('', host) "
      "AND ?3 IN ('', job) AND ?4 IN ('', ci_run) AND time BETWEEN ?5 AND ?6 ORDER BY time DESC, rowid DESC "
      "LIMIT ?7",
      {search.id, search.from.host, search.from.job, search.from.ci_run, search.window.from, search.window.to,
       search.limit},
      keep));
  std::ranges::reverse(logs);
  return logs;
}

Result<std::uint32_t> RecordStore::NextLine(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(
      const std::int64_t next,
      database_->Integer(
          "SELECT first_line + lines FROM logs WHERE path = ? ORDER BY first_line DESC LIMIT 1", {path}));
  return static_cast<std::uint32_t>(std::max<std::int64_t>(next, 1));
}

Result<std::vector<Span>> RecordStore::SelectSpans(std::string_view sql,
                                                   std::initializer_list<Argument> arguments) {
  std::vector<Span> spans;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run(sql, arguments, [&](const Row& row) {
    spans.push_back({{.host = row.Text(4), .job = row.Text(5), .ci_run = row.Text(6)},
                     row.Text(0),
                     row.Text(1),
                     row.Text(2),
                     row.Text(3),
                     {row.Moment(7), row.Moment(8)},
                     row.Integer(9) != 0,
                     row.Text(10),
                     row.Text(11),
                     row.Text(13)});
  }));
  std::ranges::stable_sort(spans, {}, [](const Span& span) { return span.time.from; });
  return spans;
}

Result<std::vector<Span>> RecordStore::Spans(const Search& search) {
  return SelectSpans(
      "SELECT * FROM spans WHERE ?1 IN ('', trace) AND ?2 IN ('', host) AND ?3 IN ('', job) AND ?4 IN ('', "
      "ci_run) "
      "AND until >= ?5 AND since <= ?6 ORDER BY stored DESC LIMIT ?7",
      {search.id, search.from.host, search.from.job, search.from.ci_run, search.window.from, search.window.to,
       search.limit});
}

Result<std::optional<std::uint64_t>> RecordStore::Sequence(const std::string& agent,
                                                           const std::string& boot_id) {
  std::optional<std::uint64_t> sequence;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run("SELECT sequence FROM streams WHERE agent = ? AND boot_id = ?", {agent, boot_id},
                     [&](const Row& row) { sequence = static_cast<std::uint64_t>(row.Integer(0)); }));
  return sequence;
}

Result<void> RecordStore::Drop(Time bulk_before, Time all_before, bool with_spans) {
  const std::scoped_lock lock(mutex_);
  Result<void> done = database_->Run("DELETE FROM records WHERE kind = 3 AND until < ?", {bulk_before});
  if (done) done = database_->Run("DELETE FROM logs WHERE time < ?", {bulk_before});
  if (done && with_spans) done = database_->Run("DELETE FROM spans WHERE stored < ?", {bulk_before});
  if (done) done = database_->Run("DELETE FROM records WHERE kind IN (0, 1, 2) AND until < ?", {all_before});
  if (done) done = database_->Run("DELETE FROM streams WHERE stored < ?", {all_before});
  return done ? database_->Shrink() : done;
}

Result<Time> RecordStore::Newest() {
  const std::scoped_lock lock(mutex_);
  TRY_ASSIGN(const std::int64_t newest,
             database_->Integer("SELECT max(t) FROM (SELECT max(time) AS t FROM logs UNION SELECT "
                                "max(stored) FROM spans) AS newest"));
  return Time(Duration(newest));
}

std::optional<Time> RecordStore::Oldest() {
  const std::scoped_lock lock(mutex_);
  const Result<std::int64_t> oldest = database_->Integer(
      "SELECT min(t) FROM (SELECT min(until) AS t FROM records WHERE kind = 3 UNION SELECT min(time) FROM "
      "logs "
      "UNION SELECT min(stored) FROM spans) AS oldest");
  return oldest.value_or(0) == 0 ? std::nullopt : std::optional(Time(Duration(*oldest)));
}

}  // namespace walkdown::inline store
