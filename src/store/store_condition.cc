#include "store/store_condition.h"

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "base/disk.h"

namespace walkdown::inline store {
namespace {

constexpr std::string_view kDamagedSuffix = ".damaged";

}  // namespace

void StoreCondition::Report(const std::string& damage) {
  constexpr std::size_t kMostRemembered = 10'000;
  const std::scoped_lock lock(mutex_);
  if (reported_.size() >= kMostRemembered) reported_.clear();
  if (reported_.insert(damage).second && untaken_.size() < kMostRemembered) untaken_.push_back(damage);
}

std::vector<std::string> StoreCondition::TakeDamage() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(untaken_, {});
}

Result<void> StoreCondition::NoteWrite(Result<void> written) {
  const std::scoped_lock lock(mutex_);
  failure_ = written ? std::nullopt : std::optional(written.error());
  return written;
}

Result<void> StoreCondition::LastWrite() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) return std::unexpected(*failure_);
  return {};
}

std::string NameForDamaged(const std::string& path) {
  std::string name = fmt::format("{}{}", path, kDamagedSuffix);
  std::error_code unknown;
  for (int number = 2;
       std::filesystem::exists(name, unknown) && !std::filesystem::equivalent(name, path, unknown); ++number)
    name = fmt::format("{}.{}{}", path, number, kDamagedSuffix);
  return name;
}

Result<std::string> KeepDamaged(const std::string& path) {
  const std::filesystem::path kept = NameForDamaged(path);
  std::error_code failure;
  std::filesystem::create_hard_link(path, kept, failure);
  if (!failure || failure == std::errc::file_exists) return kept.string();
  // Some file systems have no links.
  TRY_ASSIGN(const std::string bytes, std::filesystem::exists(path, failure) ? ReadWholeFile(path) : "");
  TRY(WriteDurably(kept.parent_path(), kept.filename(), bytes));
  return kept.string();
}

std::vector<std::string> DamagedFilesIn(const std::string& folder) {
  std::vector<std::string> paths;
  for (const std::string& name : NamesIn(folder)) {
    if (name.ends_with(kDamagedSuffix)) paths.push_back(fmt::format("{}/{}", folder, name));
  }
  return paths;
}

}  // namespace walkdown::inline store
