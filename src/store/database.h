#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "base/time.h"
#include "store/store_condition.h"

namespace walkdown::inline store {

struct Blob {
  std::string_view bytes;
};

using Argument = std::variant<std::int64_t, Time, std::string_view, Blob>;

// One row of a result. Its views last until the next. NULL reads as zero or as no bytes.
class Row {
 public:
  Row() = default;
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;
  virtual ~Row() = default;

  virtual std::int64_t Integer(int column) const = 0;
  virtual std::string_view Bytes(int column) const = 0;
  Time Moment(int column) const { return Time(Duration(Integer(column))); }
  std::string Text(int column) const { return std::string(Bytes(column)); }
};

using RowVisitor = std::function<void(const Row&)>;

// What differs between the engines. It takes SQLite's spelling of a statement.
class SqlEngine {
 public:
  SqlEngine() = default;
  SqlEngine(const SqlEngine&) = delete;
  SqlEngine& operator=(const SqlEngine&) = delete;
  virtual ~SqlEngine() = default;

  virtual Result<void> Run(std::string_view sql, std::span<const Argument> arguments,
                           const RowVisitor& visit) = 0;
  virtual Result<void> Shrink() = 0;
  virtual Result<void> Tend() { return {}; }
  virtual Result<void> TryWriting() { return Run("SELECT 1", {}, {}); }
};

struct SqliteOptions {
  StoreCondition* condition = nullptr;  // Is told of damage.
  bool scan = true;                     // Whether a small file is read whole when it is opened.
  bool busy = false;                    // Its commits stay in the WAL until Tend is called.
  std::string_view after_salvage;       // A statement that deletes the rows which damage has made useless.
};

// The step of a schema that goes with checksums on its pages. An earlier release would write them wrong.
inline constexpr std::string_view kPagesHaveChecksums = "SELECT 1";

// A schema in a PostgreSQL database.
struct PostgresPlace {
  std::string connection;  // As libpq takes it.
  std::string schema;      // Letters, digits and underscores.
};

// One SQLite file or PostgreSQL schema, for one thread at a time. A failure is kUnavailable, since its usual
// cause is a full disk or a lost connection.
//
// `migrations[n]` takes the schema from version n to n + 1. One of a later version is refused untouched.
class Database {
 public:
  // A commit always survives the process, and with `fsync` also the machine. A damaged file is kept, and
  // replaced by one with the rows that can be read. `migrations` must outlive the database.
  static Result<Database> Open(const std::string& path, std::span<const std::string_view> migrations,
                               bool fsync, const SqliteOptions& options = {});
  // It connects again whenever the connection has been lost.
  static Result<Database> Connect(const PostgresPlace& place, std::span<const std::string_view> migrations);

  // `sql` must outlive the database: its compiled form is kept.
  Result<void> Run(std::string_view sql, std::initializer_list<Argument> arguments = {},
                   const RowVisitor& visit = {}) {
    return engine_->Run(sql, arguments, visit);
  }
  Result<std::int64_t> Integer(std::string_view sql, std::initializer_list<Argument> arguments = {});
  // Undoes all that `work` did if it fails.
  Result<void> Transaction(const std::function<Result<void>()>& work);
  // Gives the pages of deleted rows back to the file system.
  Result<void> Shrink() { return engine_->Shrink(); }
  // Outside a transaction. Mends a file in which a statement has met damage, and empties the WAL into it.
  Result<void> Tend() { return engine_->Tend(); }
  // Whether a write would succeed. It changes nothing.
  Result<void> TryWriting() { return engine_->TryWriting(); }

  static Result<void> CheckVersion(const Result<std::int64_t>& version, std::size_t known,
                                   const std::string& place);

 private:
  explicit Database(std::unique_ptr<SqlEngine> engine) : engine_(std::move(engine)) {}

  std::unique_ptr<SqlEngine> engine_;
};

}  // namespace walkdown::inline store
