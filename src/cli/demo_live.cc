#include <fmt/format.h>

#include <array>
#include <atomic>
#include <filesystem>

#include "cli/commands.h"
#include "cli/service.h"
#include "net/udp.h"
#include "sim/live_fleet.h"
#include "store/disk.h"

namespace walkdown {
namespace {

// The first is a service with no collectives, whose filter is removed again.
constexpr std::array kFaults{Cause::kFabricAcl, Cause::kLinkErrors, Cause::kGpuThermal, Cause::kStorageSlow,
                             Cause::kNvlinkDown};
constexpr SimSeconds kOnset = 240;
constexpr SimSeconds kRemoved = 330;

Scenario ScenarioOf(int round, Time start) {
  const Cause cause = kFaults.at(static_cast<std::size_t>(round) % kFaults.size());
  const bool serving = cause == Cause::kFabricAcl;
  return {.seed = static_cast<std::uint64_t>(round) + 1,
          .hosts = 4,
          .gpus_per_host = 4,
          .minutes = 8,
          .faults = {cause},
          .slowdown = 0.25,
          .onset = kOnset,
          .removed = serving ? std::optional(kRemoved) : std::nullopt,
          .serving = serving,
          .job_id = 4471 + round,
          .start = start,
          .fleet_seed = 1};
}

class Demonstration {
 public:
  Demonstration(const DemoArguments& arguments, const Console& console)
      : arguments_(arguments),
        clock_(std::chrono::floor<std::chrono::seconds>(console.now())),
        log_(LogTo(console, [this] { return clock_.load(); })) {}

  Result<void> Run(const std::string& folder, bool json, const Console& console) {
    const Result<ListenAddress> listen = ParseListenAddress(arguments_.listen);
    if (!listen) return Failure(ErrorKind::kUsage, listen.error().message, "--listen");
    const ListenAddress loopback{"127.0.0.1"};
    const ServerConfig config{.data = folder,
                              .listen = *listen,
                              .sflow = loopback,
                              .store = {.disk_cap = std::uint64_t{1} << 30U, .fsync = false},
                              .resolve_after = 30s};
    const Result<std::unique_ptr<Server>> server =
        Server::Start(config, {[this] { return clock_.load(); }, log_});
    Result<std::unique_ptr<UdpSocket>> udp =
        server ? UdpSocket::Bind(loopback) : std::unexpected(server.error());
    Result<HttpSend> http =
        udp ? MakeHttpClient({.url = (*server)->addresses().url}) : std::unexpected(udp.error());
    if (!http) return std::unexpected(http.error());
    Announce((*server)->addresses(), json, console, log_);
    log_(fmt::format("the fleet is simulated, and its clock runs {} times as fast as yours; Ctrl-C stops it",
                     arguments_.speed));
    const LiveFleet::Send send = [&](const LiveMessage& message) {
      if (message.target.empty()) {
        (*udp)->Send((*server)->addresses().sflow.value_or(loopback), message.body);
        return;
      }
      const Result<HttpResponse> answer =
          (*http)({.path = message.target,
                   .post = true,
                   .body = message.body,
                   .headers = {"Content-Type: application/x-protobuf", "Expect:"}});
      if (!answer || answer->status >= 300)
        log_(fmt::format("{} failed: {}", message.target, answer ? answer->body : answer.error().message));
    };
    for (int round = 0; (arguments_.faults == 0 || round < arguments_.faults) && Play(round, send);) ++round;
    return {};
  }

 private:
  // False once it is told to stop.
  bool Play(int round, const LiveFleet::Send& send) {
    const Scenario scenario = ScenarioOf(round, clock_);
    LiveFleet fleet(scenario, {}, counters_);
    const Injected fault = fleet.injected().front();
    log_(scenario.serving ? "(simulator) an inference service starts on 16 GPUs"
                          : fmt::format("(simulator) job {} starts on 16 GPUs", scenario.job_id));
    while (!fleet.done()) {
      const auto began = std::chrono::steady_clock::now();
      clock_ = fleet.now();
      if (fleet.now() == fault.onset)
        log_(fmt::format("(simulator) injecting {} at {}", Describe(fault.cause).name, fault.part));
      if (scenario.removed && fleet.now() == *scenario.start + FromSeconds(*scenario.removed))
        log_("(simulator) removing the filter");
      // Nobody needs to watch the first baseline go by.
      const bool hurry = round == 0 && fleet.now() + 10s < fault.onset;
      fleet.Step(send);
      const Duration pause = hurry
                                 ? 0s
                                 : FromSeconds(1 / arguments_.speed) -
                                       std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
      if (const std::optional<int> signal = signals_.Wait(pause)) return false;
    }
    clock_ = fleet.now();
    return true;
  }

  const DemoArguments& arguments_;
  Signals signals_;
  std::atomic<Time> clock_;
  Log log_;
  std::vector<double> counters_;
};

}  // namespace

ExitStatus RunLiveDemo(const DemoArguments& arguments, bool json, const Console& console) {
  std::error_code failure;
  std::string folder = std::filesystem::temp_directory_path(failure) / "walkdown-demo-XXXXXX";
  if (failure || mkdtemp(folder.data()) == nullptr)
    return console.Fail({.source = folder, .message = "cannot make a temporary folder"});
  const Result<void> done = Demonstration(arguments, console).Run(folder, json, console);
  Remove(folder);
  return done ? ExitStatus::kOk : console.Fail(done.error());
}

}  // namespace walkdown
