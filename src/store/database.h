#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace walkdown {

struct Blob {
  std::string_view bytes;
};

using Argument = std::variant<std::int64_t, Time, std::string_view, Blob>;

// One row of a result. Its views last until the next.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t Integer(int column) const;
  Time Moment(int column) const { return Time(Duration(Integer(column))); }
  std::string_view Bytes(int column) const;
  std::string Text(int column) const { return std::string(Bytes(column)); }

 private:
  sqlite3_stmt* statement_;
};

// One SQLite file, for one thread at a time. A failure is kUnavailable, since its usual cause is a full disk.
class Database {
 public:
  // `migrations[n]` takes the schema from version n to n + 1. A file of a later version is refused untouched.
  // A commit always survives the process, and with `fsync` also the machine.
  static Result<Database> Open(const std::string& path, std::span<const std::string_view> migrations,
                               bool fsync);

  // `sql` must outlive the database: its compiled form is kept.
  Result<void> Run(std::string_view sql, std::initializer_list<Argument> arguments = {},
                   const std::function<void(const Row&)>& visit = {});
  Result<std::int64_t> Integer(std::string_view sql, std::initializer_list<Argument> arguments = {});
  // Undoes all that `work` did if it fails.
  Result<void> Transaction(const std::function<Result<void>()>& work);
  // Gives the pages of deleted rows back to the file system.
  Result<void> Shrink();

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Database(std::string path, sqlite3* handle);
  Result<void> Script(const std::string& sql);
  std::unexpected<Error> LastError() const;

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string_view, Statement> statements_;
};

}  // namespace walkdown
