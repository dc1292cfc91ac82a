// The processes on AMD's GPUs, from the kernel, since AMD SMI's struct for them differs between releases.
//
//     /sys/class/kfd/kfd/topology/nodes/2/gpu_id        53902
//     /sys/class/kfd/kfd/topology/nodes/2/properties    location_id 9728
//                                                       domain 0
//     /sys/class/kfd/kfd/proc/4411/vram_53902           1073741824
#include "collect/gpu/amd_processes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace walkdown::inline collect {
namespace {

constexpr std::string_view kKfd = "sys/class/kfd/kfd";

// By the name of the file that holds a process's memory on it.
std::map<std::string, LocalGpu*> GpusOfKfd(HostFs& fs, std::span<LocalGpu> gpus) {
  std::map<std::string, LocalGpu*> known;
  for (const std::string& node : fs.Names(fmt::format("{}/topology/nodes", kKfd))) {
    const std::string folder = fmt::format("{}/topology/nodes/{}/", kKfd, node);
    const std::string id = fs.Text(folder + "gpu_id");
    // A CPU is a node too, with the id 0.
    if (id.empty() || id == "0") continue;
    const std::string properties = fs.Text(folder + "properties");
    const auto number = [&](std::string_view key) {
      return static_cast<std::uint32_t>(ParseInt64(Before(After(properties, key), "\n")).value_or(0));
    };
    const std::uint32_t location = number("\nlocation_id ");
    const std::optional<PciAddress> address = PciAddress{
        number("\ndomain "), static_cast<std::uint8_t>(location >> 8U),
        static_cast<std::uint8_t>((location >> 3U) & 0x1fU), static_cast<std::uint8_t>(location & 7U)};
    const auto is_there = [&](const LocalGpu& gpu) { return gpu.ref.pci == address; };
    // The partitions of one GPU may all be listed under one address.
    if (std::ranges::count_if(gpus, is_there) == 1)
      known["vram_" + id] = &*std::ranges::find_if(gpus, is_there);
  }
  return known;
}

}  // namespace

void ListAmdGpuUsers(HostFs& fs, std::span<LocalGpu> gpus) {
  const std::string processes = fmt::format("{}/proc", kKfd);
  if (!fs.Exists(processes)) return;
  const std::map<std::string, LocalGpu*> known = GpusOfKfd(fs, gpus);
  for (const auto& [file, gpu] : known) gpu->users.emplace();
  for (const std::string& name : fs.Names(processes)) {
    const std::optional<int> pid = ParseInt(name);
    if (!pid) continue;
    // A process has a file for every GPU that it may use, and its own is the one where it holds the most.
    std::multimap<std::int64_t, LocalGpu*, std::greater<>> held;
    for (const auto& [file, gpu] : known) {
      const std::int64_t bytes =
          ParseInt64(fs.Text(fmt::format("{}/{}/{}", processes, name, file))).value_or(0);
      if (bytes > 0) held.emplace(bytes, gpu);
    }
    for (const auto& [bytes, gpu] : held) gpu->users->push_back({*pid, gpu == held.begin()->second});
  }
}

}  // namespace walkdown::inline collect
