// One object for each device and day: for each series, its key and the chunks of its minima, maxima and
// means.
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>

#include "base/text.h"
#include "store/chunk.h"
#include "store/cold_store.h"
#include "wire/compression.h"

namespace walkdown::inline store {
namespace {

constexpr std::string_view kRollupFormat = "walkdown.rollups/1";

std::string FolderOfDay(Time day) { return "rollups/" + FormatTime("%Y-%m-%d", day); }

// A sender chose the device's name.
std::string RollupPath(Time day, const std::string& device) {
  constexpr std::size_t kLongestShown = 64;
  std::string shown = device.substr(0, kLongestShown);
  std::ranges::replace_if(shown, [](char c) { return !IsAlphanumeric(c); }, '-');
  return fmt::format("{}/{}.{:016x}", FolderOfDay(day), shown, XXH3_64bits(device.data(), device.size()));
}

// A device may have said nothing on a day.
Result<void> AddUnpacked(const Result<std::string>& packed, const std::string& path, DeviceSeries& into) {
  if (!packed) return packed.error().kind == ErrorKind::kNotFound ? Result<void>() : StatusOf(packed);
  for (Unpacker in(*packed); in.more();) {
    Rollups& rollups = into[std::string(in.Bytes())].rollups;
    for (std::vector<Sample>* const column : {&rollups.minimum, &rollups.maximum, &rollups.mean}) {
      if (!ReadChunk(in.Bytes(), *column) || !in.ok())
        return Failure(ErrorKind::kUnreadable, "it is damaged", path);
    }
  }
  return {};
}

}  // namespace

Result<void> ColdStore::AddRollups(Time day, const std::string& device, const DeviceSeries& series) {
  const std::string path = RollupPath(day, device);
  DeviceSeries all;
  TRY(AddUnpacked(ReadPacked(path, kRollupFormat), path, all));
  for (const auto& [key, stored] : series) all[key].rollups.Append(stored.rollups);
  std::string packed;
  for (auto& [key, stored] : all) {
    PutBytes(key, packed);
    Rollups& rollups = stored.rollups;
    for (std::vector<Sample>* const column : {&rollups.minimum, &rollups.maximum, &rollups.mean}) {
      Settle(*column);
      ChunkWriter chunk;
      for (const Sample& sample : *column) chunk.Append(sample);
      PutBytes(chunk.bytes(), packed);
    }
  }
  return objects_->Put(path, fmt::format("{}\n{}", kRollupFormat, Zstd(packed)));
}

Result<void> ColdStore::CloseDay(Time day, const std::vector<std::string>& devices) {
  const std::string folder = FolderOfDay(day);
  TRY_ASSIGN(const std::optional<Document> known, state_.Get("cold", folder));
  TRY_ASSIGN(std::vector<std::string> paths, PathsOf(known.value_or(EntryOf(folder, {}, {}))));
  std::set<std::string> all(paths.begin(), paths.end());
  for (const std::string& device : devices) all.insert(RollupPath(day, device));
  const Document entry = EntryOf(folder, {all.begin(), all.end()}, day + 24h);
  // A read looks only at the second, which is small.
  return state_.Put(
      std::array{entry, Document{.kind = "cold day", .key = folder, .rank = entry.rank, .body = "{}"}});
}

Result<std::optional<Time>> ColdStore::NewestDay() {
  TRY_ASSIGN(const std::vector<Document> days, state_.List({.kind = "cold day", .limit = 1}));
  return days.empty() ? std::nullopt : std::optional(Time(Duration(days.front().rank)) - 24h);
}

Result<void> ColdStore::ReadRollups(const std::string& device, const Interval& window, DeviceSeries& into) {
  TRY_ASSIGN(const std::vector<Document> days,
             state_.List({.kind = "cold day", .from = window.from.time_since_epoch().count()}));
  for (const Document& one : days) {
    const Time day = Time(Duration(one.rank)) - 24h;
    if (day > window.to) continue;
    const std::string path = RollupPath(day, device);
    TRY(AddUnpacked(ReadPacked(path, kRollupFormat), path, into));
  }
  return {};
}

}  // namespace walkdown::inline store
