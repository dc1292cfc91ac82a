#include "store/sqlite_connection.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <tuple>

namespace walkdown::inline store {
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

class SqliteRow : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t Integer(int column) const override { return sqlite3_column_int64(statement_, column); }
  std::string_view Bytes(int column) const override {
    const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

}  // namespace

SqliteConnection::SqliteConnection(std::string path, sqlite3* handle)
    : path_(std::move(path)), handle_(handle, sqlite3_close_v2) {}

Result<SqliteConnection> SqliteConnection::Open(const std::string& path) {
  constexpr int kBusyMilliseconds = 10000;
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE, ChecksummingVfs());
  SqliteConnection connection(path, handle);
  if (status != SQLITE_OK) return connection.LastError();
  sqlite3_busy_timeout(handle, kBusyMilliseconds);
  return connection;
}

Result<SqliteStatement> SqliteConnection::Compile(std::string_view sql) {
  sqlite3_stmt* fresh = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.begin(), static_cast<int>(sql.size()), &fresh, nullptr) != SQLITE_OK)
    return LastError();
  return SqliteStatement(fresh, sqlite3_finalize);
}

Result<void> SqliteConnection::Run(std::string_view sql, std::span<const Argument> arguments,
                                   const RowVisitor& visit) {
  auto compiled = statements_.find(sql);
  if (compiled == statements_.end()) {
    TRY_ASSIGN(SqliteStatement fresh, Compile(sql));
    compiled = statements_.emplace(sql, std::move(fresh)).first;
  }
  const SqliteStatement running(compiled->second.get(), sqlite3_reset);
  int position = 0;
  for (const Argument& argument : arguments) Bind(running.get(), ++position, argument);
  int status = sqlite3_step(running.get());
  for (; status == SQLITE_ROW; status = sqlite3_step(running.get())) {
    if (visit) visit(SqliteRow(running.get()));
  }
  if (status != SQLITE_DONE) return LastError();
  return {};
}

Result<std::int64_t> SqliteConnection::Integer(std::string_view sql, int column) {
  std::int64_t value = 0;
  TRY(Run(sql, {}, [&](const Row& row) { value = row.Integer(column); }));
  return value;
}

Result<void> SqliteConnection::Script(const std::string& sql) {
  if (sqlite3_exec(handle(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return LastError();
  return {};
}

Result<void> SqliteConnection::Migrate(std::size_t version, std::span<const std::string_view> migrations) {
  for (; version < migrations.size(); ++version) {
    Result<void> done = Script(fmt::format("BEGIN IMMEDIATE; {}; PRAGMA user_version = {}; COMMIT",
                                           migrations[version], version + 1));
    if (done) continue;
    std::ignore = Script("ROLLBACK");
    return done;
  }
  return {};
}

Result<void> SqliteConnection::Scan() {
  std::string answer;
  TRY(Run("PRAGMA quick_check(1)", {}, [&](const Row& row) { answer = row.Text(0); }));
  if (answer == "ok") return {};
  damaged_ = true;
  return Failure(ErrorKind::kUnavailable, "some of its pages cannot be read", path_);
}

std::unexpected<Error> SqliteConnection::LastError() {
  const int code = sqlite3_errcode(handle());
  damaged_ = damaged_ || code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  return Failure(ErrorKind::kUnavailable, sqlite3_errmsg(handle()), path_);
}

void SqliteConnection::LeaveUntouched() {
  sqlite3_db_config(handle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

}  // namespace walkdown::inline store
