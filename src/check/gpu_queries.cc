#include "check/gpu_queries.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline check {

void GpuQueries::Start(const CheckOptions& options) {
  std::vector<std::vector<std::string>> commands{
      {"nvidia-smi", "-L"},
      {"nvidia-smi", "-q", "-x"},
      {"nvidia-smi", "nvlink", "-s"},
      {"amd-smi", "static", "--json"},
      {"amd-smi", "metric", "--json"},
      {"amd-smi", "bad-pages", "--json"},
      {"hl-smi", "-Q", "index,name,bus_id,temperature.aip,ecc.errors.uncorrected.volatile.total", "-f",
       "csv"}};
  if (!HostFs(options.root).Names("proc/driver/nvidia-nvswitch/devices").empty())
    commands.push_back({"systemctl", "status", "--no-pager", "--full", "nvidia-fabricmanager"});
  if (options.interface) commands.push_back({"lldpctl", "-f", "json"});
  for (const std::vector<std::string>& command : commands) {
    if (IsInstalled(command.front()))
      running_.push_back(std::async(std::launch::async, RunCommand, command, options.deadline));
  }
}

void GpuQueries::Take(const CommandResult& ran, GpusOnBus on_bus, Results& results) {
  const std::string program(Before(ran.probe.command, " "));
  const bool of_nvidia = program == "nvidia-smi";
  // One image often serves nodes with and without GPUs. nvidia-smi's other failures say what is wrong.
  const bool says_what_failed = (of_nvidia && !on_bus.lacks_nvidia) || ran.output.contains("Loaded: loaded");
  if (ran.probe.status != ProbeStatus::kOk && !says_what_failed) return;
  const Observations said = results.Parse(ran.probe.command, ran.output);
  if (said.report.formats.empty()) return;
  results.Keep(program, ran.probe.command, ran.output);
  std::set<std::optional<int>> numbers;
  std::set<std::optional<PciAddress>> addresses;
  for (const PartRef& ref : said.refs) {
    if (ref.kind == RefKind::kGpu && ref.index) numbers.insert(ref.index);
    if (ref.kind == RefKind::kGpu && ref.pci) addresses.insert(ref.pci);
  }
  gpus_ = std::max({gpus_, numbers.size(), addresses.size()});
  if (gpus_ > 0 && vendor_ == GpuVendor::kNone) vendor_ = of_nvidia ? GpuVendor::kNvidia : GpuVendor::kOther;
  if (vendor_ == GpuVendor::kOther && program == "amd-smi") vendor_ = GpuVendor::kAmd;
  busy_ = busy_ || ran.output.contains("<type>C</type>") ||
          std::ranges::any_of(said.series, [](const RawSeries& series) {
            return series.signal == Signal::kGpuUtilisation && series.values.back() > kIdleUtilisation;
          });
}

void GpuQueries::Finish(const NodeSampler& sampler, GpusOnBus on_bus, Results& results) {
  gpus_ = sampler.node().gpus.size();
  vendor_ = sampler.vendor();
  busy_ = sampler.busy();
  std::string unanswered = sampler.hung() ? "the GPUs' driver did not answer in time" : "";
  for (std::future<CommandResult>& answer : running_) {
    const CommandResult ran = answer.get();
    if (ran.probe.status != ProbeStatus::kHung) {
      Take(ran, on_bus, results);
    } else if (ran.probe.command.contains("-smi")) {
      unanswered = fmt::format("`{}` {}", ran.probe.command, ran.probe.detail);
    }
  }
  const std::string share =
      fmt::format("{} of the {} on the bus can be seen from here", gpus_, Count(on_bus.count, "GPU"));
  if (!unanswered.empty()) {
    results.Note(NodeTest::kGpus, TestStatus::kUnfinished, unanswered);
  } else if (gpus_ == 0 && on_bus.count == 0) {
    results.Note(NodeTest::kGpus, TestStatus::kNothingToTest, "no GPU was found");
  } else if (gpus_ == 0) {
    results.Note(NodeTest::kGpus, TestStatus::kUnavailable,
                 share + ": no vendor's library or program answers");
  } else if (gpus_ < on_bus.count) {
    results.Note(NodeTest::kGpus, IsConfined() ? TestStatus::kRan : TestStatus::kUnfinished, share);
  } else {
    results.Note(NodeTest::kGpus, TestStatus::kRan, Count(gpus_, "GPU"));
  }
}

}  // namespace walkdown::inline check
