#include "collect/collect.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "base/redact.h"
#include "base/text.h"
#include "collect/host_files.h"
#include "process/command.h"

/// @collectors The probes of `collect`
/// - It first runs `nvidia-smi -L`, `amd-smi list` and `hl-smi`. If one of these passes its deadline,
///   `explain` takes that as a hung driver.
/// - It reads these twice: the RDMA and interface counters in `/sys`, `ethtool -S` and `nvidia-smi nvlink
///   -e`.
/// - It reads these once: `nvidia-smi -q -x`, `topo -m` and `nvlink -s`; `amd-smi static` and `metric`;
///   `dmesg`, or else `journalctl`; `lspci -Dvv`; `lldpctl`; `chronyc tracking`; `ethtool -m`; the RDMA
///   devices in `/sys`; and the ranks in `/proc`.
/// - It skips these if they fail: `dcgmi health -c`; `systemctl status nvidia-fabricmanager` and the last MiB
///   of `/var/log/fabricmanager.log`; `ibstat`; `amd-smi bad-pages`; hl-smi's ECC count; and the last 2,000
///   lines of the previous boot's kernel log.
/// - `dcgmi health -c` answers only where the site has set watches, with `dcgmi health -s a`. The previous
///   boot needs a persistent journal, and a `journalctl` that has `--grep`.
/// - A process with `RANK` and `WORLD_SIZE`, or Open MPI's equivalents, is a rank. The names of its variables
///   are kept. A value is kept only for `NCCL_*`, `RCCL_*`, `TORCH_NCCL_*`, `CUDA_*`, `GLOO_*`, `UCX_*`,
///   `FI_*`, `OMP_*`, and the job's ids, ranks and master address. Even these are redacted when the name
///   suggests a secret, or the value holds a URL or an `@`.

namespace walkdown::inline collect {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& document) {
  return document.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

class Snapshot {
 public:
  explicit Snapshot(const CollectOptions& options) : options_(options) {}

  Collection Run() {
    interfaces_ = Read("list /sys/class/net", ListInterfaces);
    AskVital("nvidia-smi", {"nvidia-smi", "-L"});
    AskVital("amd-smi", {"amd-smi", "list", "--json"});
    AskVital("hl-smi", {"hl-smi", "-Q",
                        "index,name,bus_id,serial,driver_version,utilization.aip,temperature.aip,power.draw",
                        "-f", "csv"});
    SnapshotCounters();
    const auto second = std::chrono::steady_clock::now() + options_.interval;
    ReadState();
    WriteRanks();
    std::this_thread::sleep_until(second);
    SnapshotCounters();
    WriteManifest();
    for (auto& [name, content] : collection_.files) content = Redact(content);
    return std::move(collection_);
  }

 private:
  void SnapshotCounters() {
    const auto counters = [host = options_.host, now = options_.now()](const std::string& root) {
      return ReadCounters(root, host, now);
    };
    if (const std::string text = Read("read counters in /sys", counters); !text.empty())
      collection_.files["counters.prom"] += text;
    for (const std::string& name : interfaces_) Ask("ethtool", {"ethtool", "-S", name});
    Ask("nvlink", {"nvidia-smi", "nvlink", "-e"});
  }

  void ReadState() {
    Ask("nvidia-smi", {"nvidia-smi", "-q", "-x"});
    Ask("nvidia-smi", {"nvidia-smi", "topo", "-m"});
    Ask("nvlink", {"nvidia-smi", "nvlink", "-s"});
    Ask("amd-smi", {"amd-smi", "static", "--json"});
    Ask("amd-smi", {"amd-smi", "metric", "--json"});
    AskIfPresent("amd-smi", {"amd-smi", "bad-pages", "--json"});
    AskIfPresent(
        "hl-smi",
        {"hl-smi", "-Q", "index,bus_id,temperature.aip,ecc.errors.uncorrected.volatile.total", "-f", "csv"});
    // It reads the watches that the site has set. Setting them would change the host engine.
    AskIfPresent("dcgmi", {"dcgmi", "health", "-c"});
    ReadFabricManager();
    ReadPreviousBoot();
    if (Ask("kernel", {"dmesg"}) != ProbeStatus::kOk)
      Ask("kernel", {"journalctl", "--dmesg", "--no-pager", "--quiet", "--output=short-iso-precise"});
    Ask("lspci", {"lspci", "-Dvv"});
    AskIfPresent("ibstat", {"ibstat"});
    Ask("lldp", {"lldpctl", "-f", "json"});
    Ask("clock", {"chronyc", "tracking"});
    for (const std::string& name : interfaces_) Ask("ethtool", {"ethtool", "-m", name});
  }

  void ReadFabricManager() {
    // systemctl's own status is not zero for a unit that has failed.
    AskIfPresent("fabric-manager", {"systemctl", "status", "--no-pager", "--full", "nvidia-fabricmanager"},
                 "Loaded: loaded");
    const Time started = options_.now();
    Append("fabric-manager", "tail /var/log/fabricmanager.log", started,
           Read("read /var/log/fabricmanager.log", FabricManagerLogEnd));
  }

  // A panic or a lost GPU is often followed by a reboot. This boot's first line comes after the old log, so
  // that its errors are not taken for present ones. Without that line the old log is left out.
  void ReadPreviousBoot() {
    const auto journal = [](const std::string& boot, const std::string& which) {
      return std::vector<std::string>{
          "journalctl", "--dmesg", "--no-pager", "--quiet", "--output=short-iso-precise", boot, which};
    };
    if (unusable_.contains("journalctl")) return;
    const Time started = options_.now();
    const CommandResult boot = Execute(journal("--boot=0", "--grep=^Linux.version"));
    if (!boot.output.contains("Linux version")) return;
    const CommandResult previous = Execute(journal("--boot=-1", "--lines=2000"));
    if (previous.probe.status != ProbeStatus::kOk) return;
    Note(previous.probe);
    Append("kernel", previous.probe.command, started, previous.output + boot.output);
  }

  CommandResult Execute(const std::vector<std::string>& arguments) {
    CommandResult result = RunCommand(arguments, options_.deadline);
    // A program that hung once would hang again, and leave one more process stuck in the driver.
    if (result.probe.status == ProbeStatus::kHung || result.probe.detail == "is not installed")
      unusable_.insert(arguments.front());
    if (result.probe.status == ProbeStatus::kHung) Note(result.probe);
    return result;
  }

  // Appends to a transcript, with the prompt and the date that its readers go by.
  void Append(const std::string& file, const std::string& command, Time started, const std::string& output) {
    if (Trim(output).empty()) return;
    collection_.files[file + ".txt"] +=
        fmt::format("collect@{0}:~$ date -Ins\n{1}\ncollect@{0}:~$ {2}\n{3}\n", options_.host,
                    FormatTime("%Y-%m-%dT%H:%M:%E6SZ", started), command, output);
  }

  ProbeStatus Ask(const std::string& file, const std::vector<std::string>& arguments) {
    if (unusable_.contains(arguments.front())) return ProbeStatus::kAbsent;
    const Time started = options_.now();
    const CommandResult result = Execute(arguments);
    Note(result.probe);
    Append(file, result.probe.command, started, result.output);
    return result.probe.status;
  }

  // For what a healthy host may lack, such as a service or an adapter. A failure means that it is absent,
  // unless the output holds `answer`.
  void AskIfPresent(const std::string& file, const std::vector<std::string>& arguments,
                    std::string_view answer = {}) {
    if (unusable_.contains(arguments.front())) return;
    const Time started = options_.now();
    CommandResult result = Execute(arguments);
    Probe& probe = result.probe;
    if (probe.status == ProbeStatus::kFailed) {
      probe.status = ProbeStatus::kAbsent;
      if (!answer.empty() && result.output.contains(answer)) probe = {.command = probe.command};
    }
    Note(probe);
    if (probe.status == ProbeStatus::kOk) Append(file, probe.command, started, result.output);
  }

  void AskVital(const std::string& file, const std::vector<std::string>& arguments) {
    Ask(file, arguments);
    collection_.probes.back().vital = true;
  }

  // A read of /sys can block on a NIC's firmware for ever, and nothing interrupts it, so its thread is left
  // behind.
  template <typename Reader>
  std::invoke_result_t<Reader, const std::string&> Read(const std::string& what, const Reader& reader) {
    std::packaged_task task([reader, root = options_.root] { return reader(root); });
    auto result = task.get_future();
    std::thread thread(std::move(task));
    if (result.wait_for(options_.deadline) == std::future_status::ready) {
      thread.join();
      Note({.command = what});
      return result.get();
    }
    thread.detach();
    Note({.command = what,
          .status = ProbeStatus::kHung,
          .detail = "did not finish within " + FormatDuration(options_.deadline)});
    return {};
  }

  // A probe that runs twice is listed once, with its worse outcome.
  void Note(const Probe& probe) {
    const auto known = std::ranges::find(collection_.probes, probe.command, &Probe::command);
    if (known == collection_.probes.end()) {
      collection_.probes.push_back(probe);
    } else if (probe.status > known->status) {
      *known = probe;
    }
  }

  void WriteRanks() {
    std::map<std::string, Json> by_job;
    for (const RankProcess& process : Read("read environments in /proc", ListRanks))
      by_job[process.job].push_back({{"pid", process.pid},
                                     {"rank", process.rank},
                                     {"ranks", process.ranks},
                                     {"environment", process.environment}});
    int number = 0;
    for (const auto& [job, processes] : by_job)
      collection_.files[fmt::format("ranks-{}.json", ++number)] = Dump(
          {{"schema", "walkdown.ranks/1"}, {"host", options_.host}, {"job", job}, {"processes", processes}});
  }

  void WriteManifest() {
    Json nics = Json::array();
    for (const RdmaPort& port : Read("list /sys/class/infiniband", ListRdmaPorts)) {
      nics.push_back({{"device", port.device},
                      {"port", port.port},
                      {"netdev", port.netdev},
                      {"pci", port.pci},
                      {"firmware", port.firmware},
                      {"rate", port.rate},
                      {"pcie_width", port.pcie_width},
                      {"gids", port.gids}});
    }
    Json probes = Json::array();
    for (const Probe& probe : collection_.probes)
      probes.push_back({{"command", probe.command},
                        {"status", ToString(probe.status)},
                        {"detail", probe.detail},
                        {"vital", probe.vital}});
    collection_.files["collect.json"] = Dump({{"schema", "walkdown.collect/1"},
                                              {"host", options_.host},
                                              {"time", Rfc3339(options_.now())},
                                              {"kernel", KernelRelease(options_.root)},
                                              {"nics", nics},
                                              {"probes", probes}});
  }

  const CollectOptions& options_;
  std::vector<std::string> interfaces_;
  std::set<std::string> unusable_;
  Collection collection_;
};

}  // namespace

Collection Collect(const CollectOptions& options) { return Snapshot(options).Run(); }

}  // namespace walkdown::inline collect
