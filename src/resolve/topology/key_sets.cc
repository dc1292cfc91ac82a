#include "resolve/topology/key_sets.h"

#include <algorithm>

namespace walkdown::inline resolve {
namespace {

bool Known(const std::string& key) { return !key.empty(); }
template <typename T>
bool Known(const std::optional<T>& key) {
  return key.has_value();
}

template <typename Key>
bool Agree(const Key& a, const Key& b) {
  return Known(a) && a == b;
}

template <typename Key>
bool Differ(const Key& a, const Key& b) {
  return Known(a) && Known(b) && a != b;
}

// Indices and interface names are reused, and differ inside a container, so a firmer key overrules them.
bool Contradict(const PartRef& a, const PartRef& b) {
  if (Known(a.name) && Known(b.name)) return a.name != b.name;
  if (Agree(a.pci, b.pci)) return false;
  if (Differ(a.pci, b.pci)) return true;
  return Known(a.netdev) && Known(b.netdev) ? a.netdev != b.netdev : Differ(a.index, b.index);
}

int KeyCount(const PartRef& ref) {
  return static_cast<int>(Known(ref.name)) + static_cast<int>(Known(ref.netdev)) +
         static_cast<int>(Known(ref.pci)) + static_cast<int>(Known(ref.index));
}

void Absorb(KeySet& set, const KeySet& other) {
  if (!Known(set.keys.name)) set.keys.name = other.keys.name;
  if (!Known(set.keys.netdev)) set.keys.netdev = other.keys.netdev;
  if (!Known(set.keys.pci)) set.keys.pci = other.keys.pci;
  if (!Known(set.keys.index)) set.keys.index = other.keys.index;
  if (Known(other.keys.name)) set.first_seen = std::min(set.first_seen, other.first_seen);
}

bool MayBeSame(const PartRef& a, const PartRef& b) {
  return (Agree(a.name, b.name) || Agree(a.netdev, b.netdev) || Agree(a.pci, b.pci) ||
          Agree(a.index, b.index)) &&
         !Contradict(a, b);
}

// Equal keys have equal hashes. Others may too, so a match is always checked.
template <typename Visit>
void ForEachKeyHash(const PartRef& ref, const Visit& visit) {
  if (Known(ref.name)) visit(std::hash<std::string>()(ref.name));
  if (Known(ref.netdev)) visit(std::hash<std::string>()(ref.netdev));
  if (const std::optional<PciAddress>& pci = ref.pci)
    visit(((std::size_t{pci->domain} * 256 + pci->bus) * 256 + pci->device) * 256 + pci->function);
  if (ref.index) visit(std::hash<int>()(*ref.index));
}

}  // namespace

void KeySetIndex::Note(const PartRef& keys, std::size_t position) {
  ForEachKeyHash(keys, [&](std::size_t hash) { positions_.emplace(hash, position); });
}

std::vector<std::size_t> KeySetIndex::Matches(std::span<const KeySet> sets, const PartRef& ref) const {
  std::vector<std::size_t> matches;
  ForEachKeyHash(ref, [&](std::size_t hash) {
    for (auto [at, end] = positions_.equal_range(hash); at != end; ++at) matches.push_back(at->second);
  });
  std::ranges::sort(matches);
  matches.erase(std::ranges::unique(matches).begin(), matches.end());
  std::erase_if(matches, [&](std::size_t i) { return !MayBeSame(sets[i].keys, ref); });
  return matches;
}

std::vector<KeySet> MergeKeySets(std::vector<const KeySet*> sightings) {
  std::ranges::stable_sort(sightings, std::greater(), [](const KeySet* set) {
    return std::pair(KeyCount(set->keys), Known(set->keys.name));
  });
  std::vector<KeySet> sets;
  KeySetIndex index;
  for (const KeySet* const sighting : sightings) {
    if (KeyCount(sighting->keys) == 0) continue;
    const std::vector<std::size_t> matches = index.Matches(sets, sighting->keys);
    if (matches.empty()) {
      index.Note(sighting->keys, sets.size());
      sets.push_back(*sighting);
      continue;
    }
    KeySet merged = sets[matches.front()];
    const auto fits = [&](std::size_t i) {
      if (Contradict(merged.keys, sets[i].keys)) return false;
      Absorb(merged, sets[i]);
      return true;
    };
    if (!std::ranges::all_of(matches, fits)) continue;
    Absorb(merged, *sighting);
    if (KeyCount(merged.keys) > KeyCount(sets[matches.front()].keys))
      index.Note(merged.keys, matches.front());
    // A set without keys matches nothing, and keeps the positions of the others.
    for (const std::size_t absorbed : matches) sets[absorbed] = {};
    sets[matches.front()] = std::move(merged);
  }
  std::erase_if(sets, [](const KeySet& set) { return KeyCount(set.keys) == 0; });
  return sets;
}

}  // namespace walkdown::inline resolve
