#include "resolve/key_sets.h"

#include <algorithm>

namespace walkdown {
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

}  // namespace

bool MayBeSame(const PartRef& a, const PartRef& b) {
  return (Agree(a.name, b.name) || Agree(a.netdev, b.netdev) || Agree(a.pci, b.pci) ||
          Agree(a.index, b.index)) &&
         !Contradict(a, b);
}

std::vector<KeySet> MergeKeySets(std::vector<KeySet> sightings) {
  std::ranges::stable_sort(sightings, std::greater(), [](const KeySet& set) {
    return std::pair(KeyCount(set.keys), Known(set.keys.name));
  });
  std::vector<KeySet> sets;
  for (const KeySet& sighting : sightings) {
    if (KeyCount(sighting.keys) == 0) continue;
    std::vector<std::size_t> matches;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (MayBeSame(sets[i].keys, sighting.keys)) matches.push_back(i);
    }
    if (matches.empty()) {
      sets.push_back(sighting);
      continue;
    }
    KeySet merged = sets[matches.front()];
    const auto fits = [&](std::size_t i) {
      if (Contradict(merged.keys, sets[i].keys)) return false;
      Absorb(merged, sets[i]);
      return true;
    };
    if (!std::ranges::all_of(matches, fits)) continue;
    Absorb(merged, sighting);
    sets[matches.front()] = std::move(merged);
    for (std::size_t i = matches.size() - 1; i > 0; --i)
      sets.erase(sets.begin() + static_cast<std::ptrdiff_t>(matches[i]));
  }
  return sets;
}

}  // namespace walkdown
