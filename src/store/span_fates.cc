// The part of RecordStore that tail sampling and forwarding use. Spans wait on disk, so memory stays bounded
// and a restart loses no trace.
#include "base/text.h"
#include "store/record_store.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

// A value of spans.due that is no time. The other is -1, for a span that has been forwarded.
constexpr std::int64_t kToForward = 0;

}  // namespace

Result<std::vector<PendingTrace>> RecordStore::DueTraces(Time now, std::int64_t limit) {
  std::vector<PendingTrace> traces;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run(
      "SELECT trace, max(job), max(ci_run), max(stored), max(failed), min(due) FROM spans WHERE trace IN "
      "(SELECT trace FROM spans WHERE due >= 0 AND due BETWEEN 1 AND ? ORDER BY due LIMIT ?) GROUP BY trace",
      {now, limit}, [&](const Row& row) {
        traces.push_back({row.Text(0), row.Text(1), row.Text(2), row.Moment(3), row.Integer(4) != 0,
                          row.Integer(5) <= kToForward});
      }));
  return traces;
}

Result<void> RecordStore::Decide(std::span<const TraceFate> fates) {
  if (fates.empty()) return {};
  const std::scoped_lock lock(mutex_);
  return database_->Transaction([&] {
    Result<void> done;
    for (const auto& [trace, keep, again] : fates) {
      if (!done) break;
      done = keep || again ? database_->Run("UPDATE spans SET due = ? WHERE trace = ? AND due > 0",
                                            {again ? again->time_since_epoch().count() : kToForward, trace})
                           : database_->Run("DELETE FROM spans WHERE trace = ?", {trace});
    }
    return done;
  });
}

Result<void> RecordStore::HastenTraces(const std::string& trace, const std::string& ci_run) {
  const std::scoped_lock lock(mutex_);
  return database_->Run(
      "UPDATE spans SET due = 1 WHERE due >= 0 AND due > 0 AND (trace = ? OR (ci_run != '' AND ci_run = ?))",
      {trace, ci_run});
}

Result<Unforwarded> RecordStore::UnforwardedSpans(std::size_t bytes) {
  constexpr std::int64_t kMostSpans = 2000;
  Unforwarded batch;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run("SELECT rowid, origin, message FROM spans WHERE due >= 0 AND due = 0 LIMIT ?",
                     {kMostSpans}, [&](const Row& row) {
                       if (batch.request.size() >= bytes) return;
                       batch.rows.push_back(row.Integer(0));
                       AppendOtlpSpan(row.Bytes(1), row.Bytes(2), batch.request);
                     }));
  return batch;
}

Result<void> RecordStore::SetEach(std::string_view sql, const Unforwarded& batch) {
  if (batch.rows.empty()) return {};
  const std::scoped_lock lock(mutex_);
  return database_->Transaction([&] {
    Result<void> done;
    for (const std::int64_t row : batch.rows) {
      if (done) done = database_->Run(sql, {row});
    }
    return done;
  });
}

Result<void> RecordStore::SpansForwarded(const Unforwarded& batch) {
  return SetEach("UPDATE spans SET due = -1 WHERE rowid = ? AND due = 0", batch);
}

Result<Unforwarded> RecordStore::UnforwardedLogs(std::size_t bytes) {
  constexpr std::int64_t kMostPieces = 200;
  constexpr std::size_t kLargestPiece = std::size_t{1} << 30U;
  Unforwarded batch;
  const std::scoped_lock lock(mutex_);
  TRY(database_->Run(
      "SELECT rowid, host, path, job, ci_run, time, text FROM logs WHERE forward = 1 ORDER BY rowid LIMIT ?",
      {kMostPieces}, [&](const Row& row) {
        if (batch.request.size() >= bytes) return;
        LogBatch log{.from = {row.Text(1), row.Text(2), row.Text(3), row.Text(4)}};
        const std::string text = Decompress("zstd", row.Bytes(6), kLargestPiece).value_or("");
        for (std::string_view rest = text; !rest.empty(); rest = After(rest, "\n"))
          log.entries.push_back({.text = Printable(Before(rest, "\n")), .observed = row.Moment(5)});
        batch.rows.push_back(row.Integer(0));
        AppendOtlpLogs(log, batch.request);
      }));
  return batch;
}

Result<void> RecordStore::LogsForwarded(const Unforwarded& batch) {
  return SetEach("UPDATE logs SET forward = 0 WHERE rowid = ?", batch);
}

Result<std::vector<Span>> RecordStore::KeptSpans(Time before, std::int64_t limit) {
  return SelectSpans("SELECT * FROM spans WHERE stored < ? AND due <= 0 ORDER BY stored LIMIT ?",
                     {before, limit});
}

Result<void> RecordStore::DropSpans(std::span<const Span> spans) {
  const std::scoped_lock lock(mutex_);
  return database_->Transaction([&] {
    Result<void> done;
    for (const Span& span : spans) {
      if (done)
        done =
            database_->Run("DELETE FROM spans WHERE trace = ? AND span = ?", {span.trace_id, span.span_id});
    }
    return done;
  });
}

}  // namespace walkdown::inline store
