#include "detect/outliers.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace walkdown {
namespace {

// Their clocks differ by up to 1%.
std::vector<DeviceSummary> LikeHosts(std::size_t count) {
  std::vector<DeviceSummary> hosts(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto clock = static_cast<float>(1900 + i % 20);
    hosts[i].Add(Signal::kSmClock, {clock, clock});
    hosts[i].Add(Signal::kFrameErrors, {0, 0});
  }
  return hosts;
}

std::ptrdiff_t Oddest(const std::vector<Oddness>& oddness) {
  return std::ranges::max_element(oddness, {}, &Oddness::score) - oddness.begin();
}

TEST(Outliers, AFaintDifferenceComesFirstAndRaisesNoFlag) {
  std::vector<DeviceSummary> hosts = LikeHosts(1000);
  hosts[617].Add(Signal::kSmClock, {1860, 1900});
  const std::vector<Oddness> oddness = CompareDevices(hosts);

  EXPECT_EQ(Oddest(oddness), 617);
  EXPECT_EQ(std::ranges::count(oddness, true, &Oddness::stands_out), 0);
}

TEST(Outliers, AFasterClockIsNoFault) {
  std::vector<DeviceSummary> hosts = LikeHosts(100);
  hosts[19].Add(Signal::kSmClock, {2500, 2500});

  EXPECT_EQ(CompareDevices(hosts)[19].score, 0);
}

TEST(Outliers, ManyHostsWithOneTroubleDoNotCrowdOutAnother) {
  std::vector<DeviceSummary> hosts = LikeHosts(1000);
  for (std::size_t i = 0; i < 100; ++i) hosts[i].Add(Signal::kFrameErrors, {5, 5});
  hosts[617].Add(Signal::kSmClock, {1200, 1200});
  const std::vector<Oddness> oddness = CompareDevices(hosts);

  EXPECT_LE(
      std::ranges::count_if(oddness, [&](const Oddness& one) { return one.score >= oddness[617].score; }), 2);
  EXPECT_EQ(std::ranges::count(oddness, true, &Oddness::stands_out), 1);
  EXPECT_TRUE(oddness[617].stands_out);
}

}  // namespace
}  // namespace walkdown
