#include "export/reduce/pruning.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <xxhash.h>

#include <algorithm>

namespace walkdown::inline exporting {
namespace {

// An info series with those labels of another by which PromQL would join the two.
Labels InfoAbout(const char* name, const Labels& series, std::initializer_list<std::string_view> of_parts) {
  Labels info{{{"__name__", name}}};
  for (const auto& [label, value] : series.pairs) {
    const bool of_host = label == "hostname" || label == "Hostname" || label == "instance" || label == "job";
    if (of_host || std::ranges::count(of_parts, label) > 0) info.pairs.emplace_back(label, value);
  }
  return info;
}

bool MatchesAny(const std::string& value, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), value.c_str(), 0) == 0; });
}

}  // namespace

std::string HashedValue(std::string_view value, std::uint64_t buckets) {
  return fmt::format("h{:x}", XXH3_64bits(value.begin(), value.size()) % buckets);
}

Pruned Prune(const Labels& labels, const Cardinality& settings) {
  if (labels.Get({"__name__"}).ends_with("_info")) return {labels};
  Pruned pruned;
  Labels moved;
  for (const auto& [label, value] : labels.pairs) {
    if (value.empty() || std::ranges::count(settings.drop, label) > 0) continue;
    if (std::ranges::count(settings.info, label) > 0) {
      moved.pairs.emplace_back(label, value);
    } else if (const auto allowed = settings.allow.find(label); allowed != settings.allow.end()) {
      pruned.kept.pairs.emplace_back(label, MatchesAny(value, allowed->second) ? value : "other");
    } else if (const auto hashed = settings.hash.find(label); hashed != settings.hash.end()) {
      const std::string hash = HashedValue(value, hashed->second);
      pruned.kept.pairs.emplace_back(label, hash);
      Labels& lookup = pruned.lookups.emplace_back(InfoAbout("walkdown_hashed_value_info", labels, {}));
      lookup.pairs.insert(lookup.pairs.end(),
                          {{"label", std::string(label)}, {"hash", hash}, {"value", value}});
    } else {
      pruned.kept.pairs.emplace_back(label, value);
    }
  }
  if (moved.pairs.empty()) return pruned;
  Labels& lookup = pruned.lookups.emplace_back(InfoAbout(
      "walkdown_moved_labels_info", pruned.kept, {"gpu", "gpu_id", "ibdev", "netdev", "storage_device"}));
  lookup.pairs.insert(lookup.pairs.end(), moved.pairs.begin(), moved.pairs.end());
  return pruned;
}

}  // namespace walkdown::inline exporting
