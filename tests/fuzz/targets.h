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
// What remediation reads, and what comes back from the stores that are not the server's own files.
std::vector<FuzzTarget> RemediationTargets();
std::vector<FuzzTarget> StoreTargets();

inline std::vector<FuzzTarget> FuzzTargets() {
  std::vector<FuzzTarget> all;
  for (const auto some :
       {EngineTargets, CodecTargets, NodeTargets, ServiceTargets, RemediationTargets, StoreTargets}) {
    for (FuzzTarget& target : some()) all.push_back(std::move(target));
  }
  return all;
}

inline void Promise(bool kept, const char* what) {
  if (!kept) throw std::logic_error(what);
}

}  // namespace walkdown
