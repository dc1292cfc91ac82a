#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/observations/observations.h"
#include "store/database.h"
#include "wire/otlp.h"

namespace walkdown::inline store {

// These numbers are stored.
enum class RecordKind : std::uint8_t {
  kStanding = 0,  // Inventory and wiring. It holds until the next version in its slot.
  kJobSetup = 1,  // It holds for as long as its job runs.
  kEvents = 2,
  kBulk = 3,  // Steps, collectives and traffic, which are kept only as long as full-resolution samples.
};

struct Record {
  RecordKind kind{};
  Time time;
  std::string slot;
  std::set<std::string> tags;  // What it is found by: devices and jobs.
  Observations said;
};

struct StoredLog {
  Provenance from;
  std::string path;
  Time time;
  std::uint32_t first_line = 1;
  std::string text;  // Whole lines, each with its end.
};

// An agent's place in its stream.
struct StreamPosition {
  std::string agent;
  std::string boot_id;
  std::uint64_t sequence = 0;
};

struct RecordBatch {
  std::vector<Record> records;
  std::vector<StoredLog> logs;
  std::vector<Span> spans;
  std::optional<StreamPosition> position;
  bool forward_logs = false;
};

// Logs and spans that match every field that is not empty.
struct Search {
  Provenance from;
  std::string id;  // A log's path, or a trace's id.
  Interval window;
  std::int64_t limit = 0;
};

struct PendingTrace {
  std::string id;
  std::string job;
  std::string ci_run;
  Time last;  // When its newest span came.
  bool failed = false;
  bool kept = false;  // Its earlier spans were.
};

struct TraceFate {
  std::string trace;
  bool keep = false;
  std::optional<Time> again;  // Set to put the decision off.
};

// An OTLP request, and the rows that it holds.
struct Unforwarded {
  std::string request;
  std::vector<std::int64_t> rows;
};

// Everything of the live fleet but its samples, in one SQLite file or PostgreSQL schema. Any thread may call.
class RecordStore {
 public:
  Result<void> Open(const std::string& path, bool fsync);
  Result<void> Connect(const PostgresPlace& place);

  // All or nothing. A standing record that repeats the newest in its slot is not stored again, and
  // neither is a batch at or before the position that its stream has reached.
  Result<void> Put(const RecordBatch& batch, Time now);
  // Visits the records with any of the tags that hold at some time in the window, oldest first. One that
  // is damaged is reported and skipped.
  Result<void> Read(RecordKind kind, const std::set<std::string>& tags, const Interval& window,
                    const std::function<void(Time, Observations)>& visit);

  Result<std::vector<StoredLog>> Logs(const Search& search);
  Result<std::uint32_t> NextLine(const std::string& path);
  Result<std::vector<Span>> Spans(const Search& search);
  // The newest that was stored. Empty for a stream that is new.
  Result<std::optional<std::uint64_t>> Sequence(const std::string& agent, const std::string& boot_id);

  // Drops bulk records, logs and spans from before the one time, and all that ended before the other.
  Result<void> Drop(Time bulk_before, Time all_before, bool with_spans = true);
  // Some that were stored before the time, and that tail sampling has kept.
  Result<std::vector<Span>> KeptSpans(Time before, std::int64_t limit);
  Result<void> DropSpans(std::span<const Span> spans);
  // A span is due for a decision from when it is stored. `limit` counts spans, and the traces are whole.
  Result<std::vector<PendingTrace>> DueTraces(Time now, std::int64_t limit);
  Result<void> Decide(std::span<const TraceFate> fates);
  Result<void> HastenTraces(const std::string& trace, const std::string& ci_run);
  // About `bytes` of each. They come again until they are marked as forwarded.
  Result<Unforwarded> UnforwardedSpans(std::size_t bytes);
  Result<Unforwarded> UnforwardedLogs(std::size_t bytes);
  Result<void> SpansForwarded(const Unforwarded& batch);
  Result<void> LogsForwarded(const Unforwarded& batch);

  // Of the bulk records, logs and spans.
  std::optional<Time> Oldest();
  // Of the logs and spans. Time() when there are none.
  Result<Time> Newest();

  // Mends damage that was met, moves the last commits out of the WAL, and after a write that failed sees
  // whether the next would.
  Result<void> Tend();
  StoreCondition& condition() { return condition_; }

 private:
  Result<void> Adopt(Result<Database> database);
  Result<std::vector<Span>> SelectSpans(std::string_view sql, std::initializer_list<Argument> arguments);
  Result<void> SetEach(std::string_view sql, const Unforwarded& batch);
  Result<void> PutRecord(const Record& record);

  StoreCondition condition_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace walkdown::inline store
