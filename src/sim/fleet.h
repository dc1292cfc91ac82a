// The hardware: hosts with one NIC for each GPU, under leaves that each reach two spines.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace walkdown::inline sim {

// One GPU and the NIC beside it.
struct Slot {
  int host = 0;
  int gpu = 0;

  auto operator<=>(const Slot&) const = default;
};

struct SwitchPort {
  int device = 0;  // Leaves first, then spines.
  int number = 0;  // From 1; also its ifIndex.

  auto operator<=>(const SwitchPort&) const = default;
};

class SimFleet {
 public:
  static constexpr int kSpines = 2;

  SimFleet(std::uint64_t seed, int job_hosts, int gpus_per_host, int idle_hosts = 0);

  int job_hosts() const { return job_hosts_; }
  int hosts() const { return job_hosts_ + 1; }  // Those with telemetry. The last is an idle spare.
  int wired_hosts() const { return hosts() + idle_hosts_; }
  int gpus() const { return gpus_; }
  bool InLastStage(int host) const { return host >= job_hosts_ - std::max(2, job_hosts_ / 4); }
  int ranks() const { return job_hosts_ * gpus_; }
  int leaves() const { return LeafOf(wired_hosts() - 1) + 1; }
  int watched_leaves() const { return LeafOf(hosts() - 1) + 1; }
  int switches() const { return leaves() + kSpines; }
  std::vector<Slot> Slots(int host) const;
  std::vector<Slot> JobSlots() const;

  std::string Host(int host) const;
  static std::string HostAddress(int host);
  int Rank(Slot slot) const { return slot.host * gpus_ + slot.gpu; }
  int Pid(Slot slot) const { return 40000 + 7 * Rank(slot); }
  std::string Uuid(Slot slot) const;
  static int GpuBus(Slot slot) { return 0x18 + 0x18 * slot.gpu; }
  static int NicBus(Slot slot) { return GpuBus(slot) + 2; }
  // The driver numbers NICs in an order of its own.
  int NicNumber(Slot slot) const { return gpus_ - 1 - slot.gpu; }
  std::string Nic(Slot slot) const;
  static std::string Netdev(Slot slot);
  static std::uint32_t NicAddress(Slot slot);
  static std::string NicAddressText(Slot slot);

  // Each GPU's ring runs through the same slot of every host.
  Slot Next(Slot slot) const { return {(slot.host + 1) % job_hosts_, slot.gpu}; }
  Slot Previous(Slot slot) const { return {(slot.host + job_hosts_ - 1) % job_hosts_, slot.gpu}; }

  int LeafOf(int host) const { return host / hosts_per_leaf_; }
  std::string Switch(int device) const;
  static std::string PortName(SwitchPort port);
  SwitchPort PortOf(Slot slot) const {
    return {LeafOf(slot.host), slot.host % hosts_per_leaf_ * gpus_ + slot.gpu + 1};
  }
  // A leaf has as many uplinks as a host has GPUs.
  SwitchPort Uplink(int leaf, int index) const { return {leaf, hosts_per_leaf_ * gpus_ + index + 1}; }
  SwitchPort SpineEnd(int leaf, int index) const {
    return {leaves() + index % kSpines, (leaf * gpus_ + index) / kSpines + 1};
  }

 private:
  std::uint64_t seed_;
  int job_hosts_;
  int idle_hosts_;
  int gpus_;
  int hosts_per_leaf_;
};

}  // namespace walkdown::inline sim
