#include "sim/fleet.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/random.h"

namespace walkdown::inline sim {

// Even the smallest job spans two leaves, so that some of its traffic crosses a spine.
SimFleet::SimFleet(std::uint64_t seed, int job_hosts, int gpus_per_host, int idle_hosts)
    : seed_(seed),
      job_hosts_(job_hosts),
      idle_hosts_(idle_hosts),
      gpus_(gpus_per_host),
      hosts_per_leaf_(std::min(4, job_hosts / 2)) {}

std::vector<Slot> SimFleet::Slots(int host) const {
  std::vector<Slot> slots(static_cast<std::size_t>(gpus_));
  std::ranges::generate(slots, [host, gpu = 0]() mutable { return Slot{host, gpu++}; });
  return slots;
}

std::vector<Slot> SimFleet::JobSlots() const {
  std::vector<Slot> slots;
  for (int host = 0; host < job_hosts_; ++host) std::ranges::copy(Slots(host), std::back_inserter(slots));
  return slots;
}

std::string SimFleet::Host(int host) const {
  return fmt::format("node{:0{}}", host + 1, std::max<std::size_t>(2, std::to_string(wired_hosts()).size()));
}

std::string SimFleet::HostAddress(int host) { return fmt::format("10.1.{}.{}", host / 250, host % 250 + 1); }

std::string SimFleet::Uuid(Slot slot) const {
  Random random(seed_, 1000 + static_cast<std::uint64_t>(Rank(slot)));
  const std::string digits = fmt::format("{:016x}", random.Bits());
  const std::string more = fmt::format("{:016x}", random.Bits());
  return fmt::format("GPU-{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4), digits.substr(12),
                     more.substr(0, 4), more.substr(4));
}

std::string SimFleet::Nic(Slot slot) const { return fmt::format("mlx5_{}", NicNumber(slot)); }

std::string SimFleet::Netdev(Slot slot) { return fmt::format("enp{}s0np0", NicBus(slot)); }

std::uint32_t SimFleet::NicAddress(Slot slot) {
  return static_cast<std::uint32_t>(((10 * 256 + 100 + slot.gpu) * 256 + slot.host / 250) * 256 +
                                    slot.host % 250 + 1);
}

std::string SimFleet::NicAddressText(Slot slot) {
  return fmt::format("10.{}.{}.{}", 100 + slot.gpu, slot.host / 250, slot.host % 250 + 1);
}

std::string SimFleet::Switch(int device) const {
  return device < leaves() ? fmt::format("leaf{:02}", device + 1)
                           : fmt::format("spine{:02}", device - leaves() + 1);
}

std::string SimFleet::PortName(SwitchPort port) { return fmt::format("swp{}", port.number); }

}  // namespace walkdown::inline sim
