#include "check/tool_tests.h"

#include <algorithm>
#include <future>

#include "base/text.h"
#include "check/perftest_runs.h"
#include "check/tcp_flows.h"
#include "formats/fabric/rdma_name.h"

namespace walkdown::inline check {
namespace {

constexpr Duration kToolDeadline = 2min;

std::vector<std::string> CopyCommand(GpuVendor vendor) {
  if (vendor == GpuVendor::kNvidia)
    return {"nvbandwidth", "-t", "host_to_device_memcpy_ce", "device_to_host_memcpy_ce",
            "device_to_device_memcpy_read_ce"};
  // ROCm 7 has only the second.
  if (IsInstalled("TransferBench")) return {"TransferBench", "p2p"};
  return {"rocm-bandwidth-test", "-a"};
}

}  // namespace

CommandResult RunOnAllGpus(const std::vector<std::string>& command, Duration deadline) {
  std::vector<std::string> wrapped{"env",
                                   "-u",
                                   "CUDA_VISIBLE_DEVICES",
                                   "-u",
                                   "HIP_VISIBLE_DEVICES",
                                   "-u",
                                   "ROCR_VISIBLE_DEVICES",
                                   "CUDA_DEVICE_ORDER=PCI_BUS_ID",
                                   "NCCL_DEBUG=WARN"};
  wrapped.insert(wrapped.end(), command.begin(), command.end());
  CommandResult ran = RunCommand(IsInstalled(command.front()) ? wrapped : command, deadline);
  ran.probe.command = Join(command, " ");
  return ran;
}

void RunDiagnostic(GpuVendor vendor, CheckLevel level, Results& results) {
  if (vendor != GpuVendor::kNvidia) {
    results.Note(NodeTest::kDiagnostic, TestStatus::kNothingToTest, "dcgmi tests only NVIDIA's GPUs");
    return;
  }
  // On eight Hopper GPUs, DCGM's manual bounds the first at 2.5 s and the second at 10.5 minutes.
  const bool deep = level == CheckLevel::kLoad;
  CommandResult ran = RunCommand({"dcgmi", "diag", "--run", deep ? "2" : "1", "--json"},
                                 deep ? Duration(12min) : kToolDeadline);
  // A line about the host engine may stand before the document.
  const std::string_view document =
      std::string_view(ran.output).substr(std::min(ran.output.find('{'), ran.output.size()));
  const bool disturbed = ContainsAny(
      document, {"\"runtime_error\"", "busy or unavailable", "processes are running", "already running"});
  if (ran.probe.status != ProbeStatus::kHung && document.contains("test_categories") && !disturbed) {
    results.Keep("dcgmi", ran.probe.command, document);
    results.Note(NodeTest::kDiagnostic, TestStatus::kRan, ran.probe.command);
    return;
  }
  if (disturbed) {
    const std::string_view error = Before(After(After(document, "\"runtime_error\""), "\""), "\"");
    ran.probe = {ran.probe.command, ProbeStatus::kFailed,
                 error.empty() ? "found the GPUs busy" : "failed: " + Excerpt(error, 200)};
  }
  // The program comes with a package whose service many sites leave off.
  if (ContainsAny(Lower(ran.output + ran.errors),
                  {"unable to establish a connection", "unable to connect to host engine"}))
    ran.probe.status = ProbeStatus::kAbsent;
  results.NoteFailure(NodeTest::kDiagnostic, ran);
}

void TimeCopies(GpuVendor vendor, Results& results) {
  const std::vector<std::string> command = CopyCommand(vendor);
  const CommandResult ran = RunOnAllGpus(command, kToolDeadline);
  const Observations said =
      ran.probe.status == ProbeStatus::kOk ? results.Parse(ran.probe.command, ran.output) : Observations();
  if (!said.speeds.empty()) results.Keep(command.front(), ran.probe.command, ran.output);
  for (const NodeTest test : {NodeTest::kHostToGpu, NodeTest::kGpuToHost, NodeTest::kGpuToGpu}) {
    if (std::ranges::any_of(said.speeds, [&](const auto& speed) { return speed.detail.test == test; })) {
      results.Note(test, TestStatus::kRan);
    } else if (test == NodeTest::kGpuToGpu && !said.speeds.empty()) {
      results.Note(test, TestStatus::kNothingToTest, "no two GPUs can reach each other's memory");
    } else {
      results.NoteFailure(test, ran);
    }
  }
}

// Its output would read as a job's, so only what it says of the host is kept.
void TimeAllReduce(std::size_t gpus, Results& results) {
  if (gpus < 2) {
    results.Note(NodeTest::kAllReduce, TestStatus::kNothingToTest, "it takes two GPUs");
    return;
  }
  const CommandResult ran =
      RunOnAllGpus({"all_reduce_perf", "-b", "1G", "-e", "1G", "-g", std::to_string(gpus)}, kToolDeadline);
  const Observations said = results.Parse(ran.probe.command, ran.output);
  bool wrong = false;
  for (const auto& [event, subject, stamp, line] : said.events) {
    if (event.kind != EventKind::kCondition || event.cause != "gpu.corruption"_cause) continue;
    results.sink().Add<EventDetail>({event, results.host()});
    wrong = true;
  }
  if (said.benchmarks.empty() || (ran.probe.status != ProbeStatus::kOk && !wrong)) {
    results.NoteFailure(NodeTest::kAllReduce, ran);
    return;
  }
  const auto largest =
      std::ranges::max(said.benchmarks, {}, [](const auto& row) { return row.detail.message_bytes; });
  results.sink().Add<SpeedDetail>(
      {{NodeTest::kAllReduce, largest.detail.bus_bytes_per_second}, results.host()});
  results.Note(NodeTest::kAllReduce, TestStatus::kRan);
}

void TimeRdmaLoopback(const std::string& root, const std::vector<RdmaPort>& ports, Results& results) {
  if (ports.empty()) {
    results.Note(NodeTest::kRdmaLoopback, TestStatus::kNothingToTest, "no RDMA port is active");
    return;
  }
  std::optional<CommandResult> failed;
  for (const RdmaPort& port : ports) {
    const PerftestEnd end{root, RdmaPortName(port.device, port.port), FreeTcpPort()};
    const std::future<CommandResult> server = std::async(std::launch::async, ServePerftest, end);
    const CommandResult ran = RunPerftest(end, "127.0.0.1");
    server.wait();
    const Observations said = results.Parse(ran.probe.command, ran.output);
    if (ran.probe.status != ProbeStatus::kOk || said.speeds.empty()) {
      failed = ran;
      continue;
    }
    results.sink().Add<SpeedDetail>({{NodeTest::kRdmaLoopback, said.speeds.front().detail.bytes_per_second},
                                     results.sink().Ref({.kind = RefKind::kNic, .name = end.port}, 0)});
  }
  if (failed) results.NoteFailure(NodeTest::kRdmaLoopback, *failed);
  if (!failed) results.Note(NodeTest::kRdmaLoopback, TestStatus::kRan);
}

}  // namespace walkdown::inline check
