// Gives libFuzzer the target that FUZZ_TARGET names, and writes its seeds to the folder FUZZ_SEEDS. With no
// such target, it lists them.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "fuzz/targets.h"

namespace {

bool (*read_input)(const std::string&) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  const std::vector<walkdown::FuzzTarget> targets = walkdown::FuzzTargets();
  const char* const name = std::getenv("FUZZ_TARGET");
  const auto target = std::ranges::find(targets, name == nullptr ? "" : name, &walkdown::FuzzTarget::name);
  if (target == targets.end()) {
    for (const walkdown::FuzzTarget& one : targets) fmt::print("{}\n", one.name);
    std::exit(name == nullptr ? 0 : 2);
  }
  read_input = target->read;
  if (const char* const folder = std::getenv("FUZZ_SEEDS")) {
    for (int number = 0; const std::string& seed : target->seeds())
      std::ofstream(fmt::format("{}/seed-{}", folder, ++number), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  read_input(std::string(data, data + size));
  return 0;
}
