#include "store/sqlite_files.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <tuple>

#include "base/disk.h"
#include "base/text.h"
#include "store/sqlite_connection.h"

namespace walkdown::inline store {
namespace {

// Copies one table around its damaged pages.
class TableCopy {
 public:
  TableCopy(SqliteConnection& from, SqliteConnection& to, std::string table)
      : from_(from), to_(to), table_(std::move(table)) {}

  // Fails only when the new file does.
  Result<std::int64_t> Run() {
    std::vector<std::string> places;
    std::vector<std::string> key;
    TRY(to_.Run("SELECT name, pk FROM pragma_table_info(?) ORDER BY pk", std::array{Argument(table_)},
                [&](const Row& row) {
                  places.emplace_back("?");
                  if (row.Integer(1) > 0) key.push_back(row.Text(0));
                }));
    TRY_ASSIGN(insert_,
               to_.Compile(fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table_, Join(places, ","))));
    if (to_.Compile("SELECT rowid FROM " + table_)) {
      TRY(CopyByRowid());
      return rows_;
    }
    // From both ends, and from the index that SQLite may choose when it is given no order.
    for (const std::string& order :
         {"ORDER BY " + Join(key, ","), "ORDER BY " + Join(key, " DESC,") + " DESC", std::string()}) {
      TRY(Copy(fmt::format("SELECT *, 0 FROM {} {}", table_, order)));
    }
    return rows_;
  }

 private:
  // After a damaged page, it tries ever further on until rows can be read again.
  Result<void> CopyByRowid() {
    constexpr std::int64_t kLastRowid = std::int64_t{1} << 60U;
    for (std::int64_t gap = 0; gap < kLastRowid && last_ < kLastRowid;) {
      const std::int64_t before = last_;
      TRY_ASSIGN(const bool ended, Copy(fmt::format("SELECT *, rowid FROM {} WHERE rowid > {} ORDER BY rowid",
                                                    table_, last_ + gap)));
      if (ended) break;
      gap = last_ > before ? 0 : gap + gap / 16 + 1;
    }
    return {};
  }

  // Returns whether it read to the end. The query's last column is the row's id.
  Result<bool> Copy(const std::string& query) {
    const Result<SqliteStatement> select = from_.Compile(query);
    const int columns = sqlite3_bind_parameter_count(insert_.get());
    if (!select || sqlite3_column_count(select->get()) != columns + 1) return true;
    int status = sqlite3_step(select->get());
    for (; status == SQLITE_ROW; status = sqlite3_step(select->get())) {
      const SqliteStatement running(insert_.get(), sqlite3_reset);
      for (int column = 0; column < columns; ++column)
        sqlite3_bind_value(running.get(), column + 1, sqlite3_column_value(select->get(), column));
      if (const int put = sqlite3_step(running.get()); put != SQLITE_DONE && put != SQLITE_MISMATCH)
        return to_.LastError();
      rows_ += sqlite3_changes(to_.handle());
      last_ = std::max<std::int64_t>(last_, sqlite3_column_int64(select->get(), columns));
    }
    return status == SQLITE_DONE;
  }

  SqliteConnection& from_;
  SqliteConnection& to_;
  std::string table_;
  SqliteStatement insert_{nullptr, sqlite3_finalize};
  std::int64_t rows_ = 0;
  std::int64_t last_ = 0;
};

using FillDatabase = std::function<Result<void>(SqliteConnection&)>;

Result<void> BuildSqliteFile(const std::string& path, bool fsync, const FillDatabase& fill) {
  TRY_ASSIGN(const File file, File::OpenForAppending(path));
  TRY_ASSIGN(SqliteConnection fresh, SqliteConnection::Open(path));
  ReserveChecksums(fresh.handle());
  TRY(fresh.Script("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF"));
  TRY(fill(fresh));
  return fsync ? file.Sync() : Result<void>();
}

Result<void> ReplaceSqliteFile(const std::string& path, bool fsync, const FillDatabase& fill) {
  const std::string partial = path + ".partial";
  Remove(partial);
  Result<void> done = BuildSqliteFile(partial, fsync, fill);
  if (done) {
    for (const char* const suffix : {"-shm", "-wal"}) Remove(path + suffix);
    std::error_code failure;
    std::filesystem::rename(partial, path, failure);
    if (failure) done = Failure(ErrorKind::kUnavailable, failure.message(), path);
  }
  Remove(partial);
  return done && fsync ? SyncFolder(std::filesystem::absolute(path).parent_path()) : done;
}

Result<std::int64_t> CopyReadableRows(const std::string& path, std::span<const std::string_view> migrations,
                                      SqliteConnection& fresh) {
  TRY_ASSIGN(SqliteConnection old, SqliteConnection::Open(path));
  old.LeaveUntouched();
  if (PageChecks* const checks = old.checks()) checks->salvaging = true;
  // Else SQLite reads nothing of a file that is shorter than its header says.
  std::ignore = old.Script("PRAGMA writable_schema = ON");
  const std::int64_t version = old.Integer("PRAGMA user_version").value_or(0);
  TRY(Database::CheckVersion(version, migrations.size(), path));
  const auto known = static_cast<std::size_t>(version);
  TRY(fresh.Migrate(0, migrations.first(known)));
  std::vector<std::string> tables;
  TRY(fresh.Run("SELECT name FROM sqlite_master WHERE type = 'table'", {},
                [&](const Row& row) { tables.push_back(row.Text(0)); }));
  std::int64_t rows = 0;
  TRY(fresh.Script("BEGIN"));
  for (const std::string& table : tables) {
    TRY_ASSIGN(const std::int64_t copied, TableCopy(old, fresh, table).Run());
    rows += copied;
  }
  TRY(fresh.Script("COMMIT"));
  TRY(fresh.Migrate(known, migrations));
  return rows;
}

template <std::size_t kSize>
std::array<char, kSize> StartOfFile(const std::string& path) {
  std::array<char, kSize> bytes{};
  std::ifstream(path, std::ios::binary).read(bytes.data(), kSize);
  return bytes;
}

}  // namespace

Result<void> CreateSqliteFile(const std::string& path, std::span<const std::string_view> migrations,
                              bool fsync) {
  return ReplaceSqliteFile(path, fsync,
                           [&](SqliteConnection& fresh) { return fresh.Migrate(0, migrations); });
}

Result<Salvage> SalvageSqliteFile(const std::string& path, std::span<const std::string_view> migrations,
                                  bool fsync) {
  Salvage salvage;
  // First, since SQLite deletes the WAL of an empty file.
  if (BytesUnder(path + "-wal") > 0) TRY(KeepDamaged(path + "-wal"));
  TRY(ReplaceSqliteFile(path, fsync, [&](SqliteConnection& fresh) -> Result<void> {
    TRY_ASSIGN(salvage.rows, CopyReadableRows(path, migrations, fresh));
    TRY_ASSIGN(salvage.kept_as, KeepDamaged(path));
    return {};
  }));
  return salvage;
}

WalExtent ReadWalExtent(const std::string& path) {
  // As in SQLite's description of its WAL-mode files.
  constexpr std::size_t kCommittedAt = 16;
  constexpr std::size_t kSaltInIndexAt = 32;
  constexpr std::size_t kCheckpointedAt = 96;
  constexpr std::size_t kSaltInWalAt = 16;
  constexpr std::size_t kSaltBytes = 8;
  const auto index = StartOfFile<100>(path + "-shm");
  const auto header = StartOfFile<32>(path + "-wal");
  const auto number = [&](std::size_t at) {
    std::uint32_t value = 0;
    std::memcpy(&value, &index.at(at), sizeof value);
    return value;
  };
  // The index starts with two copies of its header.
  constexpr std::size_t kHeaderBytes = 48;
  if (std::memcmp(index.data(), &index[kHeaderBytes], kHeaderBytes) != 0) return {};
  return {.committed = number(kCommittedAt),
          .checkpointed = number(kCheckpointedAt),
          .current = std::memcmp(&index[kSaltInIndexAt], &header[kSaltInWalAt], kSaltBytes) == 0};
}

}  // namespace walkdown::inline store
