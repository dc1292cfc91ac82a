#include <fmt/format.h>

#include <array>
#include <atomic>
#include <filesystem>

#include "base/disk.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/service.h"
#include "net/udp.h"
#include "sim/live_fleet.h"

namespace walkdown::inline cli {
namespace {

// The first is a service with no collectives, whose filter is removed again.
constexpr std::array kFaults{"fabric.acl"_cause, "link.errors"_cause, "gpu.thermal"_cause,
                             "storage.slow"_cause, "nvlink.down"_cause};
constexpr SimSeconds kOnset = 240;
constexpr SimSeconds kRemoved = 330;

// Nobody needs to watch the first baseline go by, so it lies in the past.
constexpr Duration kHurried = 230s;

Result<std::vector<CauseId>> CausesOf(const DemoArguments& arguments) {
  // Prometheus has only the real clock.
  if (!arguments.remote_write.empty() && arguments.speed != 1)
    return Failure(ErrorKind::kUsage, "give --speed 1 with it, or the samples would lie in the future",
                   "--remote-write");
  if (arguments.causes.empty()) return std::vector(kFaults.begin(), kFaults.end());
  std::vector<CauseId> causes;
  for (const std::string& name : arguments.causes) {
    TRY_ASSIGN(const CauseId cause, ParseCause(name));
    causes.push_back(cause);
  }
  return causes;
}

Scenario ScenarioOf(CauseId cause, int round, Time start, Time boot) {
  const bool serving = cause == "fabric.acl"_cause;
  return {.seed = static_cast<std::uint64_t>(round) + 1,
          .hosts = 4,
          .gpus_per_host = 4,
          // A hang is reported only when the watchdog gives up.
          .minutes = EndingOf(cause) == JobFate::kHangs && !serving ? 16 : 8,
          .faults = {cause},
          .slowdown = 0.25,
          .onset = kOnset,
          .removed = serving ? std::optional(kRemoved) : std::nullopt,
          .serving = serving,
          .job_id = 4471 + round,
          .start = start,
          .fleet_seed = 1,
          .uptime = start - boot};
}

class Demonstration {
 public:
  Demonstration(const DemoArguments& arguments, const Console& console)
      : arguments_(arguments),
        clock_(std::chrono::floor<std::chrono::seconds>(console.now()) - kHurried),
        log_(LogTo(console, [this] { return clock_.load(); })) {}

  Result<void> Run(const std::string& folder, bool json, const Console& console) {
    const Result<ListenAddress> listen = ParseListenAddress(arguments_.listen);
    if (!listen) return Failure(ErrorKind::kUsage, listen.error().message, "--listen");
    TRY_ASSIGN(const std::vector<CauseId> causes, CausesOf(arguments_));
    TRY_ASSIGN(const HttpSend mirror, arguments_.remote_write.empty()
                                          ? HttpSend()
                                          : MakeHttpClient({.url = arguments_.remote_write, .timeout = 5s}));
    const ListenAddress loopback{"127.0.0.1"};
    const ServerConfig config{.data = folder,
                              .listen = *listen,
                              .sflow = loopback,
                              .store = {.disk_cap = std::uint64_t{1} << 30U, .fsync = false},
                              .resolve_after = 30s,
                              .prices = {.gpu_hour = 2.5, .kilowatt_hour = 0.12}};
    TRY_ASSIGN(const std::unique_ptr<Server> server,
               Server::Start(config, {[this] { return clock_.load(); }, log_}));
    // It only sends. The server believes a port of its own host that no other user can share.
    TRY_ASSIGN(std::unique_ptr<UdpSocket> udp, UdpSocket::Bind({"0.0.0.0"}));
    TRY_ASSIGN(HttpSend http, MakeHttpClient({.url = server->addresses().url}));
    Announce(server->addresses(), json, console, log_);
    log_(fmt::format("the fleet is simulated, and its clock runs {} times as fast as yours; Ctrl-C stops it",
                     arguments_.speed));
    const LiveFleet::Send send = [&](const LiveMessage& message) {
      if (message.target.empty()) {
        udp->Send(server->addresses().sflow.value_or(loopback), message.body);
        return;
      }
      Post(http, message.target, message);
      if (mirror && message.target == "/api/v1/write") Post(mirror, "", message);
    };
    for (int round = 0; arguments_.faults == 0 || round < arguments_.faults; ++round) {
      if (!Play(causes.at(static_cast<std::size_t>(round) % causes.size()), round, send)) break;
    }
    return {};
  }

 private:
  void Post(const HttpSend& http, const std::string& path, const LiveMessage& message) {
    HttpRequest request{
        .path = path,
        .post = true,
        .body = message.body,
        .headers = {message.json ? "Content-Type: application/json" : "Content-Type: application/x-protobuf",
                    "Expect:"}};
    if (message.target == "/api/v1/write") request.headers.emplace_back("Content-Encoding: snappy");
    const Result<HttpResponse> answer = http(request);
    if (answer && answer->status < 300) return;
    const std::string complaint = fmt::format("{} failed: {}", path.empty() ? "--remote-write" : path,
                                              Excerpt(answer ? answer->body : answer.error().message, 200));
    if (clock_.load() - std::exchange(complained_, clock_) > 10s) log_(complaint);
  }

  // False once it is told to stop.
  bool Play(CauseId cause, int round, const LiveFleet::Send& send) {
    const Time start = clock_;
    const Scenario scenario = ScenarioOf(cause, round, start, boot_);
    LiveFleet fleet(scenario, {.sampling_density = 32, .agents = true}, counters_);
    const Injected fault = fleet.injected().front();
    log_(scenario.serving ? "(simulator) an inference service starts on 16 GPUs"
                          : fmt::format("(simulator) job {} starts on 16 GPUs", scenario.job_id));
    while (!fleet.done()) {
      const auto began = std::chrono::steady_clock::now();
      if (fleet.now() == fault.onset)
        log_(fmt::format("(simulator) injecting {} at {}", fault.cause.name(), fault.part));
      if (scenario.removed && fleet.now() == start + FromSeconds(*scenario.removed))
        log_("(simulator) removing the filter");
      const bool hurry = round == 0 && fleet.now() < start + kHurried;
      // The clock moves once the second has been sent, so that the server counts it whole.
      fleet.Step(send);
      clock_ = fleet.now();
      const Duration pause = hurry
                                 ? 0s
                                 : FromSeconds(1 / arguments_.speed) -
                                       std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
      if (const std::optional<int> signal = signals_.Wait(pause)) return false;
    }
    return true;
  }

  const DemoArguments& arguments_;
  Signals signals_;
  std::atomic<Time> clock_;
  Time boot_ = clock_.load() - Scenario().uptime;
  Log log_;
  Time complained_;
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

}  // namespace walkdown::inline cli
