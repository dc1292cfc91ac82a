#include "store/database.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <tuple>

namespace walkdown {
namespace {

void Bind(sqlite3_stmt* statement, int position, const Argument& argument) {
  // SQLite reads a null pointer as NULL, even with no length.
  const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.begin(); };
  if (const auto* const text = std::get_if<std::string_view>(&argument)) {
    sqlite3_bind_text64(statement, position, start(*text), text->size(), nullptr, SQLITE_UTF8);
  } else if (const auto* const blob = std::get_if<Blob>(&argument)) {
    sqlite3_bind_blob64(statement, position, start(blob->bytes), blob->bytes.size(), nullptr);
  } else if (const auto* const time = std::get_if<Time>(&argument)) {
    sqlite3_bind_int64(statement, position, time->time_since_epoch().count());
  } else {
    sqlite3_bind_int64(statement, position, std::get<std::int64_t>(argument));
  }
}

}  // namespace

std::int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Row::Bytes(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(std::string path, sqlite3* handle)
    : path_(std::move(path)), handle_(handle, sqlite3_close_v2) {}

Result<Database> Database::Open(const std::string& path, std::span<const std::string_view> migrations,
                                bool fsync) {
  constexpr int kBusyMilliseconds = 10000;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(path.c_str(), &handle);
  Database database(path, handle);
  if (status != SQLITE_OK) return database.LastError();
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  const Result<std::int64_t> version = database.Integer("PRAGMA user_version");
  if (!version) return std::unexpected(version.error());
  if (*version < 0 || *version > std::ssize(migrations))
    return Failure(ErrorKind::kUnreadable,
                   fmt::format("its schema is version {}, and this walkdown knows {}: upgrade it", *version,
                               migrations.size()),
                   path);
  Result<void> ready = database.Script(
      fmt::format("{} PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; PRAGMA foreign_keys = "
                  "ON; PRAGMA synchronous = {}",
                  *version == 0 ? "PRAGMA auto_vacuum = INCREMENTAL;" : "", fsync ? "FULL" : "OFF"));
  for (auto next = static_cast<std::size_t>(*version); ready && next < migrations.size(); ++next) {
    ready = database.Transaction([&] {
      return database.Script(fmt::format("{}; PRAGMA user_version = {}", migrations[next], next + 1));
    });
  }
  if (!ready) return std::unexpected(ready.error());
  return database;
}

std::unexpected<Error> Database::LastError() const {
  return Failure(ErrorKind::kUnavailable, sqlite3_errmsg(handle_.get()), path_);
}

Result<void> Database::Script(const std::string& sql) {
  if (sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return LastError();
  return {};
}

Result<void> Database::Run(std::string_view sql, std::initializer_list<Argument> arguments,
                           const std::function<void(const Row&)>& visit) {
  auto compiled = statements_.find(sql);
  if (compiled == statements_.end()) {
    sqlite3_stmt* fresh = nullptr;
    if (sqlite3_prepare_v2(handle_.get(), sql.begin(), static_cast<int>(sql.size()), &fresh, nullptr) !=
        SQLITE_OK)
      return LastError();
    compiled = statements_.emplace(sql, Statement(fresh, sqlite3_finalize)).first;
  }
  const Statement running(compiled->second.get(), sqlite3_reset);
  int position = 0;
  for (const Argument& argument : arguments) Bind(running.get(), ++position, argument);
  int status = sqlite3_step(running.get());
  for (; status == SQLITE_ROW; status = sqlite3_step(running.get())) {
    if (visit) visit(Row(running.get()));
  }
  if (status != SQLITE_DONE) return LastError();
  return {};
}

Result<std::int64_t> Database::Integer(std::string_view sql, std::initializer_list<Argument> arguments) {
  std::int64_t value = 0;
  const Result<void> ran = Run(sql, arguments, [&](const Row& row) { value = row.Integer(0); });
  if (!ran) return std::unexpected(ran.error());
  return value;
}

Result<void> Database::Transaction(const std::function<Result<void>()>& work) {
  Result<void> done = Run("BEGIN IMMEDIATE");
  if (done) done = work();
  if (done) done = Run("COMMIT");
  if (!done) std::ignore = Run("ROLLBACK");
  return done;
}

Result<void> Database::Shrink() {
  return Script("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace walkdown
