#pragma once

#include <map>
#include <memory>
#include <string>

#include "store/database.h"
#include "store/page_checksums.h"

struct sqlite3_stmt;

namespace walkdown::inline store {

using SqliteStatement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// One open SQLite file.
class SqliteConnection {
 public:
  static Result<SqliteConnection> Open(const std::string& path);

  Result<void> Run(std::string_view sql, std::span<const Argument> arguments, const RowVisitor& visit);
  // Of the last row.
  Result<std::int64_t> Integer(std::string_view sql, int column = 0);
  Result<void> Script(const std::string& sql);
  Result<SqliteStatement> Compile(std::string_view sql);
  // Takes the schema from one version through the migrations that follow it.
  Result<void> Migrate(std::size_t version, std::span<const std::string_view> migrations);
  // Reads every page.
  Result<void> Scan();
  std::unexpected<Error> LastError();

  // Closing then leaves the file and its WAL as they are.
  void LeaveUntouched();
  // Whether any statement has failed on the file's content.
  bool damaged() const { return damaged_; }
  sqlite3* handle() { return handle_.get(); }
  PageChecks* checks() { return PageChecksOf(handle()); }

 private:
  SqliteConnection(std::string path, sqlite3* handle);

  std::string path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string_view, SqliteStatement> statements_;
  bool damaged_ = false;
};

}  // namespace walkdown::inline store
