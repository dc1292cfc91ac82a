// Every reader of outside bytes, as a function that must return for any input. libFuzzer searches with them
// (`./dev fuzz`), and the ordinary tests run their seeds, whole and damaged.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace walkdown {

struct FuzzTarget {
  std::string name;
  // Whether the input was understood. A broken promise is thrown.
  bool (*read)(const std::string& input) = nullptr;
  std::vector<std::string> (*seeds)() = nullptr;  // Each of them is understood.
};

// Those that go on to a verdict, and those that stop at what they decoded.
std::vector<FuzzTarget> EngineTargets();
std::vector<FuzzTarget> CodecTargets();
// Those that need a folder: of a made-up host, or of a server.
std::vector<FuzzTarget> NodeTargets();
std::vector<FuzzTarget> ServiceTargets();

inline std::vector<FuzzTarget> FuzzTargets() {
  std::vector<FuzzTarget> all;
  for (const auto some : {EngineTargets, CodecTargets, NodeTargets, ServiceTargets}) {
    for (FuzzTarget& target : some()) all.push_back(std::move(target));
  }
  return all;
}

inline void Promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(what);
}

}  // namespace walkdown
