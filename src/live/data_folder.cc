#include "live/data_folder.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/disk.h"
#include "store/store_condition.h"

/// @formats The server's data folder
/// - `log/` has the samples of the hot window, in checksummed frames. `log-index/` has each file's
///   acknowledged length, and a copy of its series' labels. The hot window moves from memory to its day's
///   file every 30 minutes, or sooner when the log passes {kLongLog bytes} and {kBytesOfASeries bytes} for
///   each series.
/// - `samples/DATE.db` has one day of samples, compressed without loss, with times to the millisecond.
///   `DATE.rollup.db` has the minimum, maximum and mean of each interval.
/// - `records.db` has inventory and wiring with their history, events, steps, collectives, flows, logs and
///   spans.
/// - `state.db` has incidents, what each receiver was told, hosts, jobs and the list of uploads.
/// - `remediation.db` has the ledger and posted health events. `remediation/` has each plan's evidence and
///   its hooks' output.
/// - `incidents/ID.tar.gz` is the evidence of an incident, and `diagnoses/` has that of each verdict.
/// - `uploads/`, `runs/` and `profiles/` have what was read of posted evidence, test runs, and the profiles
///   of jobs.
/// - `unconfirmed/` has the samples that a cluster's remote store has not shown yet.
///
/// Each SQLite file has its schema version in `user_version`. `records.db` is at version 3, and the other
/// three schemas at version 2. The log is `walkdown.log/2`, the agent's spool `walkdown.spool/1`, and a
/// stored verdict is at version 2. In PostgreSQL each schema has a table `migrations`, and all three are at
/// version 1.
///
/// Each 4 KiB page of a database has a checksum. A file from before checksums gets them when start-up reads
/// all of it. Start-up reads the whole log and the header of every database. It reads all of `state.db`,
/// `records.db`, `remediation.db` and the two newest days, where they are under {kLargestScanned bytes}.
/// Damage elsewhere is mended when it is read.

namespace walkdown::inline live {
namespace {

// Beside the databases, which have files with longer names too.
constexpr auto kOwnNames = std::to_array<std::string_view>(
    {"lock", "log", "log-index", "unconfirmed", "unconfirmed-index", "samples", "incidents", "uploads",
     "runs", "profiles", "remediation", "export"});
constexpr auto kOwnDatabases = std::to_array<std::string_view>({"state.db", "records.db", "remediation.db"});

// It follows no link inside, since that may lead anywhere.
Result<void> CloseTree(const std::filesystem::path& path, std::filesystem::file_status status) {
  using std::filesystem::perms;
  constexpr perms kOthers = perms::group_all | perms::others_all;
  if (!is_regular_file(status) && !is_directory(status)) return {};
  std::error_code failure;
  if ((status.permissions() & kOthers) != perms::none)
    permissions(path, status.permissions() & ~kOthers, failure);
  Result<void> done;
  if (failure) done = Failure(ErrorKind::kDenied, failure.message(), path);
  for (const std::string& name : is_directory(status) ? NamesIn(path) : std::vector<std::string>()) {
    Result<void> inside = CloseTree(path / name, symlink_status(path / name, failure));
    if (done) done = std::move(inside);
  }
  return done;
}

}  // namespace

Result<void> CloseToOtherUsers(const std::string& data) {
  // Else it would be made on the way to a plan's folder, with the usual mode.
  Result<void> done = MakeFolder(data + "/remediation");
  for (const std::string& name : NamesIn(data)) {
    if (std::ranges::count(kOwnNames, name) == 0 &&
        std::ranges::none_of(kOwnDatabases, [&](std::string_view own) { return name.starts_with(own); }))
      continue;
    const std::filesystem::path path = std::filesystem::path(data) / name;
    std::error_code unknown;
    Result<void> closed = CloseTree(path, status(path, unknown));
    if (done) done = std::move(closed);
  }
  return done;
}

std::vector<std::string> KeptDamagedFiles(const std::string& data) {
  std::vector<std::string> paths;
  for (const char* const folder :
       {"", "/log", "/log-index", "/unconfirmed", "/unconfirmed-index", "/samples"})
    std::ranges::move(DamagedFilesIn(data + folder), std::back_inserter(paths));
  return paths;
}

}  // namespace walkdown::inline live
