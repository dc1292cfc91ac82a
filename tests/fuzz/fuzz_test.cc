#include <random>

#include "fuzz/targets.h"
#include "support/files.h"

namespace walkdown {
namespace {

class Fuzzing : public ::testing::TestWithParam<FuzzTarget> {};

TEST_P(Fuzzing, SeedsAreUnderstoodAndTheirDamagedCopiesBreakNoPromise) {
  const FuzzTarget& target = GetParam();
  std::mt19937 random(static_cast<std::uint32_t>(target.name.size()));
  for (const std::string& seed : target.seeds()) {
    EXPECT_TRUE(target.read(seed)) << ::testing::PrintToString(seed);
    for (int copy = 0; copy < 20; ++copy) {
      std::string damaged = seed;
      damaged[random() % seed.size()] = static_cast<char>(random());
      if (copy % 4 == 0) damaged.resize(random() % seed.size());
      EXPECT_NO_THROW(target.read(damaged)) << ::testing::PrintToString(damaged);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzzing, ::testing::ValuesIn(FuzzTargets()));

}  // namespace
}  // namespace walkdown
