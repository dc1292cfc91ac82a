#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"

namespace walkdown::inline store {

// What a store has found damaged, and whether it can write. Any thread may call, and none waits for the disk.
class StoreCondition {
 public:
  // Damage that is met again is reported once.
  void Report(const std::string& damage);
  // What was reported since the last call.
  std::vector<std::string> TakeDamage();

  // Remembers how the last write went, and returns the same.
  Result<void> NoteWrite(Result<void> written);
  Result<void> LastWrite() const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> reported_;
  std::vector<std::string> untaken_;
  std::optional<Error> failure_;
};

// Gives a damaged file a second name, which ends in .damaged, and returns it. That takes no room on a full
// disk, so the caller must remove or replace the file and never write to it. Of a missing file it keeps an
// empty one.
Result<std::string> KeepDamaged(const std::string& path);
// A name for such a file that is not in use.
std::string NameForDamaged(const std::string& path);
// Those in the folder itself, with their paths.
std::vector<std::string> DamagedFilesIn(const std::string& folder);

}  // namespace walkdown::inline store
