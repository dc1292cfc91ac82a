#include "live/data_folder.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/disk.h"
#include "store/store_condition.h"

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
