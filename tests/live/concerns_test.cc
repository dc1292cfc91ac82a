#include <gtest/gtest.h>

#include "live/incidents/incident.h"

namespace walkdown {
namespace {

TEST(Concerns, APartWhatHoldsItAndTheEndsOfALink) {
  const auto concerns = [](const char* named, const char* asked) {
    return Concerns({.part = PartId(named), .host = "n4"}, PartId(asked));
  };
  for (const char* const asked :
       {"link/leaf2:swp5~n4:mlx5_3", "nic/n4/mlx5_3", "port/leaf2/swp5", "switch/leaf2", "host/n4"})
    EXPECT_TRUE(concerns("link/leaf2:swp5~n4:mlx5_3", asked)) << asked;
  for (const char* const asked :
       {"link/leaf2:swp50~n5:mlx5_3", "nic/n4/mlx5_30", "switch/leaf", "host/n40", "gpu/n4/3"})
    EXPECT_FALSE(concerns("link/leaf2:swp5~n4:mlx5_3", asked)) << asked;
  EXPECT_TRUE(concerns("nic/n4/mlx5_3", "link/leaf2:swp5~n4:mlx5_3"));
  EXPECT_TRUE(concerns("nvlink/GPU-a/1", "gpu/GPU-a"));
  EXPECT_FALSE(concerns("nvlink/GPU-a/1", "nvlink/GPU-a/11"));
  EXPECT_FALSE(concerns("rank/n5/3", "host/n5"));
}

}  // namespace
}  // namespace walkdown
