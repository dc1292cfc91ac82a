#include "collect/host_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/disk.h"
#include "base/redact.h"
#include "base/text.h"

namespace walkdown::inline collect {
namespace {

namespace fs = std::filesystem;

// Empty when it cannot be read.
std::string Content(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::string(Trim(text.str()));
}

std::string Label(std::string_view name, std::string value) {
  std::erase_if(value, [](char c) { return c == '"' || c == '\\' || c == '\n'; });
  return fmt::format(R"(,{}="{}")", name, value);
}

struct RdmaCounterFile {
  std::string_view file;
  std::string_view metric;
  double scale = 1;
};

constexpr auto kRdmaCounters = std::to_array<RdmaCounterFile>({
    {"state", "node_infiniband_state_id"},
    {"counters/link_downed", "node_infiniband_link_downed_total"},
    {"counters/port_rcv_errors", "node_infiniband_port_errors_received_total"},
    {"counters/symbol_error", "node_infiniband_symbol_error_total"},
    {"counters/port_xmit_data", "node_infiniband_port_data_transmitted_bytes_total", 4},  // It counts words.
    {"hw_counters/packet_seq_err", "node_infiniband_packet_sequence_errors_total"},
    {"hw_counters/local_ack_timeout_err", "node_infiniband_local_ack_timeout_errors_total"},
    {"hw_counters/rp_cnp_handled", "node_infiniband_rp_cnp_packets_handled_total"},
});

constexpr auto kInterfaceCounters = std::to_array<RdmaCounterFile>({
    {"carrier", "node_network_carrier"},
    {"carrier_down_count", "node_network_carrier_down_changes_total"},
    {"mtu", "node_network_mtu_bytes"},
});

}  // namespace

std::vector<RdmaPort> ListRdmaPorts(const std::string& root) {
  std::vector<RdmaPort> ports;
  const fs::path devices = fs::path(root) / "sys/class/infiniband";
  for (const std::string& device : NamesIn(devices)) {
    const fs::path folder = devices / device;
    const std::vector<std::string> netdevs = NamesIn(folder / "device/net");
    std::error_code ignored;
    for (const std::string& number : NamesIn(folder / "ports")) {
      const fs::path files = folder / "ports" / number;
      RdmaPort port{.device = device,
                    .port = number,
                    .netdev = Content(files / "gid_attrs/ndevs/0"),
                    .pci = fs::read_symlink(folder / "device", ignored).filename(),
                    .firmware = Content(folder / "fw_ver"),
                    .rate = Content(files / "state").ends_with("ACTIVE") ? Content(files / "rate") : "",
                    .pcie_width = Content(folder / "device/current_link_width")};
      if (port.netdev.empty() && netdevs.size() == 1) port.netdev = netdevs.front();
      for (const std::string& index : NamesIn(files / "gids")) {
        // An empty slot is all zeros, with or without the link-local prefix.
        const std::string gid = Content(files / "gids" / index);
        if (!gid.empty() && !gid.ends_with("0000:0000:0000:0000") && std::ranges::count(port.gids, gid) == 0)
          port.gids.push_back(gid);
      }
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

std::vector<std::string> ListInterfaces(const std::string& root) {
  const fs::path folder = fs::path(root) / "sys/class/net";
  std::vector<std::string> names = NamesIn(folder);
  std::error_code ignored;
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with('-') || !fs::exists(folder / name / "device", ignored);
  });
  return names;
}

std::string ReadCounters(const std::string& root, const std::string& host, Time now) {
  const fs::path top(root);
  std::string text;
  const auto add = [&](std::string_view metric, const std::string& labels, std::string_view reading,
                       double scale = 1) {
    if (const std::optional<double> value = ParseQuantity(reading))
      text += fmt::format("{}{{instance=\"{}\"{}}} {} {}\n", metric, host, labels, *value * scale,
                          now.time_since_epoch() / 1ms);
  };
  add("node_boot_time_seconds", "", After(Content(top / "proc/stat"), "btime "));
  add("node_vmstat_oom_kill", "", After(Content(top / "proc/vmstat"), "oom_kill "));
  for (const std::string& device : NamesIn(top / "sys/class/infiniband")) {
    const fs::path ports = top / "sys/class/infiniband" / device / "ports";
    for (const std::string& port : NamesIn(ports)) {
      for (const auto& [file, metric, scale] : kRdmaCounters)
        add(metric, Label("device", device) + Label("port", port), Content(ports / port / file), scale);
    }
  }
  for (const std::string& name : ListInterfaces(root)) {
    for (const auto& [file, metric, scale] : kInterfaceCounters)
      add(metric, Label("device", name), Content(top / "sys/class/net" / name / file), scale);
  }
  return text;
}

std::vector<RankProcess> ListRanks(const std::string& root) {
  const fs::path proc = fs::path(root) / "proc";
  std::map<int, RankProcess> found;
  std::map<int, int> parents;
  for (const std::string& name : NamesIn(proc)) {
    const std::optional<int> pid = ParseInt(name);
    if (!pid) continue;
    RankProcess process{.pid = *pid};
    const std::string environment = Content(proc / name / "environ");
    for (const std::string_view entry : Split(environment, '\0')) {
      if (entry.contains('='))
        process.environment.emplace(Before(entry, "="), Redacted(Before(entry, "="), After(entry, "=")));
    }
    const auto get = [&](const char* key) {
      return process.environment.contains(key) ? process.environment[key] : "";
    };
    // A Slurm task's number is not used: under torchrun one task holds all of a host's ranks.
    const bool mpi = get("RANK").empty();
    process.rank = get(mpi ? "OMPI_COMM_WORLD_RANK" : "RANK");
    process.ranks = get(mpi ? "OMPI_COMM_WORLD_SIZE" : "WORLD_SIZE");
    process.job = get("SLURM_JOB_ID");
    if (process.rank.empty() || process.ranks.empty()) continue;
    parents[*pid] =
        static_cast<int>(ParseQuantity(After(Content(proc / name / "status"), "PPid:")).value_or(0));
    found.emplace(*pid, std::move(process));
  }
  // Data loaders inherit their rank's environment. A launcher in a pod has its node's number, and no
  // LOCAL_RANK.
  const auto is_worker = [](const RankProcess& process) {
    return process.environment.contains("LOCAL_RANK");
  };
  const bool any_worker =
      std::ranges::any_of(found, [&](const auto& entry) { return is_worker(entry.second); });
  std::erase_if(found, [&](const auto& entry) { return any_worker && !is_worker(entry.second); });
  std::vector<RankProcess> ranks;
  for (const auto& [pid, process] : found) {
    if (!found.contains(parents[pid])) ranks.push_back(process);
  }
  return ranks;
}

std::string KernelRelease(const std::string& root) {
  return Content(fs::path(root) / "proc/sys/kernel/osrelease");
}

std::string FabricManagerLogEnd(const std::string& root) {
  // The log may grow to a gigabyte. This holds several starts of the service.
  constexpr std::streamoff kEndBytes = std::streamoff{1} << 20U;
  std::ifstream file(fs::path(root) / "var/log/fabricmanager.log", std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  if (size <= 0) return {};
  file.seekg(std::max<std::streamoff>(size - kEndBytes, 0));
  std::string text(static_cast<std::size_t>(std::min(size, kEndBytes)), '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return size > kEndBytes ? std::string(After(text, "\n")) : text;
}

std::string Redacted(std::string_view name, std::string_view value) {
  // A list of what is safe, since a secret can have any name.
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"NCCL_", "RCCL_", "TORCH_NCCL_", "CUDA_", "GLOO_", "UCX_", "FI_", "OMP_", "OMPI_COMM_WORLD_",
       "SLURM_JOB_ID", "SLURM_PROCID", "SLURM_LOCALID"});
  constexpr auto kNames = std::to_array<std::string_view>(
      {"RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"});
  const bool listed =
      std::ranges::count(kNames, name) > 0 ||
      std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  const bool secret =
      ContainsAny(Lower(name), {"key", "token", "secret", "pass", "cred", "auth", "cookie"}) ||
      ContainsAny(value, {"://", "@"});
  return listed && !secret ? Redact(value) : std::string(kRedacted);
}

}  // namespace walkdown::inline collect
