#include "store/cold_store.h"

#include <fmt/format.h>

#include "base/text.h"
#include "store/stored_json.h"
#include "wire/compression.h"

/// @formats The cold store
/// These are deleted after `store.retention`:
///
/// - `rollups/DATE/` has one object for each device (`walkdown.rollups/1`), with the minimum, maximum and
///   mean of each series. They move after the hot period, or from a remote store six hours after the day
///   ends.
/// - `incidents/ID.tar.gz` is an incident's evidence. It moves when the incident resolves, or after 20
///   minutes.
/// - `traces/DATE/` has the kept spans (`walkdown.spans/1`), which move after the hot period.
///   `/api/v1/traces` reads them by `trace`, `job` or `ci_run`.
/// - `runs/ID/` and `profiles/` are as in the data folder. They move after the hot period, and in a cluster
///   at once.
///
/// Rollups and spans have checksums, and a read of damaged ones fails.

namespace walkdown::inline store {

Document ColdStore::EntryOf(const std::string& entry, const std::vector<std::string>& paths, Time time) {
  return {.kind = "cold",
          .key = entry,
          .rank = time.time_since_epoch().count(),
          .body = ToDocument([&](const auto& field) { field("paths", paths); })};
}

Result<std::vector<std::string>> ColdStore::PathsOf(const Document& entry) {
  std::vector<std::string> paths;
  TRY(FromDocument(entry.body, [&](const auto& field) { field("paths", paths); }));
  return paths;
}

Result<void> ColdStore::Keep(const std::string& path, std::string_view bytes, Time time) {
  const Result<void> put = objects_->Put(path, bytes);
  return put ? state_.Put(EntryOf(path, {path}, time)) : put;
}

Result<std::optional<Time>> ColdStore::TimeOf(const std::string& path) {
  TRY_ASSIGN(const std::optional<Document> entry, state_.Get("cold", path));
  return entry ? std::optional(Time(Duration(entry->rank))) : std::nullopt;
}

Result<std::vector<std::string>> ColdStore::PathsUnder(const std::string& prefix) {
  TRY_ASSIGN(const std::vector<Document> entries, state_.Starting("cold", prefix));
  std::vector<std::string> paths;
  for (const Document& entry : entries) paths.push_back(entry.key);
  return paths;
}

Result<void> ColdStore::Erase(const Document& entry) {
  TRY_ASSIGN(const std::vector<std::string> paths, PathsOf(entry));
  for (const std::string& path : paths) {
    TRY(objects_->Delete(path));
  }
  return state_.Put({.kind = entry.kind, .key = entry.key});
}

Result<void> ColdStore::Drop(const std::string& path) { return Erase(EntryOf(path, {path}, {})); }

Result<void> ColdStore::Expire(Time before, const std::function<bool()>& go_on) {
  constexpr std::int64_t kAtOnce = 1000;
  const std::int64_t rank = before.time_since_epoch().count();
  Result<void> done = state_.DropBelow("cold day", rank);
  if (done) done = state_.DropBelow("cold spans", rank);
  TRY(done);
  TRY_ASSIGN(const std::vector<Document> entries,
             state_.List({.kind = "cold", .before = rank, .limit = kAtOnce}));
  for (const Document& entry : entries) {
    if (done && go_on()) done = Erase(entry);
  }
  return done;
}

Result<std::string> ColdStore::ReadPacked(const std::string& path, std::string_view format) {
  constexpr std::size_t kLargestObject = std::size_t{1} << 30U;
  Result<std::string> bytes = objects_->Get(path);
  if (!bytes) return bytes;
  if (const std::string_view found = Before(*bytes, "\n"); found != format)
    return Failure(ErrorKind::kUnreadable, fmt::format(R"(expected {}, found "{}")", format, Excerpt(found)),
                   path);
  bytes = Decompress("zstd", After(*bytes, "\n"), kLargestObject);
  return bytes ? bytes : Failure(ErrorKind::kUnreadable, "it is damaged: " + bytes.error().message, path);
}

}  // namespace walkdown::inline store
