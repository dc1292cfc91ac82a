#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace walkdown::inline live {

// Where a change to the fleet came from.
enum class Learned : std::uint8_t {
  kHere,
  kFromNews,
  kFromNewsToSave,  // The leader stores what the servers have learned together.
};

// What is still to be stored, and to be told to the other servers.
struct ChangedKeys {
  bool shared = false;
  Learned learned = Learned::kHere;
  std::set<std::string> unsaved;
  std::set<std::string> untold;

  void Note(const std::string& key) {
    if (learned != Learned::kFromNews) unsaved.insert(key);
    if (shared && learned == Learned::kHere) untold.insert(key);
  }
};

}  // namespace walkdown::inline live
