#include "resolve/topology/torn_names.h"

#include <algorithm>
#include <map>
#include <set>

namespace walkdown::inline resolve {
namespace {

struct NamedProcess {
  std::size_t records = 0;
  std::map<std::pair<int, std::optional<int>>, int> ranks;  // By the communicator's size, and the device.
};

// Pods all have the same pid, and "10-worker" is no torn "0-worker". They differ in their ranks.
bool AreRivals(const NamedProcess& one, const NamedProcess& other) {
  return std::ranges::any_of(one.ranks, [&](const auto& own) {
    const auto found = other.ranks.find(own.first);
    return found != other.ranks.end() && found->second != own.second;
  });
}

}  // namespace

void MendTornHostNames(Observations& source) {
  // One line makes no more records than this.
  constexpr std::size_t kRecordsOfALine = 1;
  constexpr std::size_t kLongestName = 255;
  std::map<std::pair<std::optional<int>, std::string_view>, NamedProcess> processes;
  for (const PartRef& ref : source.refs) {
    if (ref.kind == RefKind::kProcess && ref.pid) processes[{ref.pid, ref.device}];
  }
  if (processes.size() < 2) return;
  const auto process_of = [&](RefIndex subject) -> NamedProcess& {
    return processes[{source.ref(subject).pid, source.ref(subject).device}];
  };
  ForEachKind(
      [&](KindOfRecord, const auto& records) {
        for (const auto& record : records) ++process_of(record.subject).records;
      },
      source);
  for (const auto& [membership, subject, stamp, line] : source.memberships)
    process_of(subject).ranks[{membership.size, source.ref(subject).index}] = membership.rank;

  std::map<std::string, std::string, std::less<>> mended;
  std::set<std::string_view> whole;
  for (const auto& [key, process] : processes) {
    const auto& [pid, name] = key;
    if (pid && process.records != kRecordsOfALine) whole.insert(name);
    for (std::size_t cut = name.size() - std::min(name.size(), kLongestName) + 1; pid && cut < name.size();
         ++cut) {
      const auto other = processes.find({pid, name.substr(cut)});
      if (other == processes.end()) continue;
      if (AreRivals(process, other->second)) whole.insert(name);
      mended.emplace(name, other->first.second);
      break;
    }
  }
  std::erase_if(mended, [&](const auto& entry) { return whole.contains(entry.first); });
  for (PartRef& ref : source.refs) {
    if (const auto found = mended.find(ref.device); found != mended.end()) ref.device = found->second;
  }
}

}  // namespace walkdown::inline resolve
