// A database in a SQLite file, which is mended when it is found damaged.
#include <fmt/format.h>

#include <filesystem>
#include <optional>
#include <tuple>

#include "base/disk.h"
#include "base/text.h"
#include "store/sqlite_connection.h"
#include "store/sqlite_files.h"

namespace walkdown::inline store {
namespace {

// Start-up reads or rewrites this much of one file in about a second.
constexpr std::uint64_t kLargestScanned = std::uint64_t{256} << 20U;

class Sqlite : public SqlEngine {
 public:
  Sqlite(std::string path, std::span<const std::string_view> migrations, bool fsync, SqliteOptions options)
      : path_(std::move(path)), migrations_(migrations), fsync_(fsync), options_(options) {}

  Result<void> Open() {
    constexpr std::uint64_t kSmallestPage = 512;
    if (path_ == ":memory:") return Connect();
    if (std::error_code unknown; !std::filesystem::exists(path_, unknown)) {
      if (unknown) return Failure(ErrorKind::kUnavailable, unknown.message(), path_);
      TRY(CreateSqliteFile(path_, migrations_, fsync_));
    }
    // SQLite would take an empty file for a new one.
    if (const std::uint64_t size = BytesUnder(path_); size < kSmallestPage)
      return Mend("it has " + Count(size, "byte"));
    const Result<void> opened = Connect();
    return !opened && connection_ && connection_->damaged() ? Mend(opened.error().message) : opened;
  }

  Result<void> Run(std::string_view sql, std::span<const Argument> arguments,
                   const RowVisitor& visit) override {
    if (!connection_)
      return Failure(ErrorKind::kUnavailable, "it is damaged, and is not repaired yet", path_);
    Result<void> done = connection_->Run(sql, arguments, visit);
    ReportRepairs();
    return done;
  }

  Result<void> Shrink() override {
    TRY(Run("PRAGMA incremental_vacuum", {}, {}));
    return Checkpoint();
  }

  Result<void> Tend() override {
    return connection_ && !connection_->damaged() ? Checkpoint() : Mend("some of its pages cannot be read");
  }

  Result<void> TryWriting() override {
    TRY(Run("SELECT 1", {}, {}));
    return connection_->Script(fmt::format("PRAGMA user_version = {}", migrations_.size()));
  }

 private:
  Result<void> Checkpoint() { return Run("PRAGMA wal_checkpoint(TRUNCATE)", {}, {}); }

  void Report(std::string_view what) const {
    if (options_.condition != nullptr) options_.condition->Report(fmt::format("{}: {}", path_, what));
  }

  void ReportRepairs() {
    if (checks_ == nullptr || checks_->repaired == repairs_reported_) return;
    repairs_reported_ = checks_->repaired;
    Report(fmt::format("repaired a flipped bit in {}, and nothing is lost",
                       Count(static_cast<std::size_t>(repairs_reported_), "page")));
  }

  Result<void> Connect() {
    const WalExtent wal = ReadWalExtent(path_);
    TRY_ASSIGN(SqliteConnection opened, SqliteConnection::Open(path_));
    SqliteConnection& file = connection_.emplace(std::move(opened));
    checks_ = file.checks();
    repairs_reported_ = 0;
    const Result<std::int64_t> version = file.Integer("PRAGMA user_version");
    TRY(Database::CheckVersion(version, migrations_.size(), path_));
    // A commit that is in the database too cannot be lost with the WAL.
    TRY(file.Script(
        fmt::format("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; PRAGMA "
                    "foreign_keys = ON; PRAGMA synchronous = {}; {}",
                    fsync_ ? "FULL" : "OFF", options_.busy ? "" : "PRAGMA wal_autocheckpoint = 1")));
    if (wal.committed > 0) TRY(CheckWal(file, wal));
    const bool small = options_.scan && BytesUnder(path_) <= kLargestScanned;
    if (small) TRY(file.Scan());
    TRY(file.Migrate(static_cast<std::size_t>(*version), migrations_));
    if (small && checks_ != nullptr && !checks_->present) {
      ReserveChecksums(file.handle());
      // Without room for this, the file stays as it was until the next start.
      std::ignore = file.Script("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
    }
    ReportRepairs();
    return {};
  }

  Result<void> CheckWal(SqliteConnection& file, const WalExtent& wal) const {
    const Result<std::int64_t> recovered = file.Integer("PRAGMA wal_checkpoint(PASSIVE)", 1);
    // A full disk fails a checkpoint, and must not stop the server from answering questions.
    if (!recovered) return file.damaged() ? StatusOf(recovered) : Result<void>();
    if (!wal.ReachesBeyond(*recovered)) return {};
    const std::filesystem::path kept = NameForDamaged(path_ + "-wal");
    const Result<void> copied =
        WriteDurably(kept.parent_path(), kept.filename(), ReadWholeFile(path_ + "-wal").value_or(""));
    Report(fmt::format("its WAL is damaged, and the writes in {} of {} frames are lost; the WAL {}",
                       wal.committed - *recovered, wal.committed,
                       copied ? "is kept as " + kept.string() : "cannot be kept: " + copied.error().message));
    return {};
  }

  Result<void> Mend(const std::string& why) {
    if (connection_) connection_->LeaveUntouched();
    checks_ = nullptr;
    connection_.reset();
    const Result<Salvage> salvage = SalvageSqliteFile(path_, migrations_, fsync_);
    if (!salvage)
      return Failure(
          ErrorKind::kUnavailable,
          fmt::format("it is damaged ({}), and cannot be repaired: {}", why, salvage.error().message), path_);
    Report(fmt::format(
        "it is damaged ({}); a new file has the {} that could be read, and the old one is kept as {}", why,
        Count(static_cast<std::size_t>(salvage->rows), "row"), salvage->kept_as));
    TRY(Connect());
    return options_.after_salvage.empty() ? Result<void>() : Run(options_.after_salvage, {}, {});
  }

  std::string path_;
  std::span<const std::string_view> migrations_;
  bool fsync_;
  SqliteOptions options_;
  std::optional<SqliteConnection> connection_;
  const PageChecks* checks_ = nullptr;
  int repairs_reported_ = 0;
};

}  // namespace

Result<Database> Database::Open(const std::string& path, std::span<const std::string_view> migrations,
                                bool fsync, const SqliteOptions& options) {
  auto engine = std::make_unique<Sqlite>(path, migrations, fsync, options);
  TRY(engine->Open());
  return Database(std::move(engine));
}

}  // namespace walkdown::inline store
