// Sends servers the telemetry of a simulated job, over loopback:
//
//     walkdown_load_bench PORTS SFLOW_PORT HOSTS HISTORY_SECONDS LIVE_SECONDS [CAUSE SECONDS]
//
// The history goes as fast as it is taken. Then it prints "live", and goes on in real time. Each of the
// ports, which commas separate, gets the same remote write. The first also gets the record of the job, and
// with an sFlow port the inventory, the logs and 100,000 sFlow samples a second. The cause begins that long
// after the history has ended.
#include <fmt/format.h>

#include <thread>

#include "base/text.h"
#include "loopback_servers.h"
#include "sflow_load.h"
#include "sim/live_fleet.h"

namespace walkdown {
namespace {

void Run(const LoopbackServers& servers, int sflow_port, Scenario scenario, int history, int live) {
  const auto wall = [] { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); };
  // Sending the history takes time too.
  scenario.minutes = (history * 2 + live) / 60 + 5;
  scenario.start = std::chrono::floor<std::chrono::seconds>(wall()) - history * 1s;
  std::vector<double> counters;
  LiveFleet fleet(scenario, {.scrape_seconds = 15, .inspect_every = 6}, counters);
  const LiveFleet::Send send = [&](const LiveMessage& message) {
    if (message.target == "/api/v1/write") {
      servers.Write(message.body);
    } else if (message.target.contains("name=job.txt") || (sflow_port != 0 && !message.target.empty())) {
      servers.PostToFirst(message.target, message.body);
    }
  };
  while (fleet.now() < wall()) fleet.Step(send);
  fmt::print("live\n");
  for (const Injected& fault : fleet.injected()) {
    if (fault.onset) fmt::print("fault {} {}\n", fault.part, Seconds(fault.onset->time_since_epoch()));
  }
  std::ignore = std::fflush(stdout);
  std::jthread sflow;
  if (sflow_port != 0)
    sflow = std::jthread(SendSflow, scenario,
                         ListenAddress{"127.0.0.1", static_cast<std::uint16_t>(sflow_port)}, live);
  for (const Time end = wall() + live * 1s; wall() < end && !fleet.done(); fleet.Step(send))
    std::this_thread::sleep_until(fleet.now());
}

}  // namespace
}  // namespace walkdown

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  const auto number = [&](std::size_t at) { return walkdown::ParseInt(words.at(at)).value(); };
  walkdown::Scenario scenario{.hosts = number(2)};
  if (words.size() > 6) {
    scenario.faults = {walkdown::CauseId(words[5])};
    scenario.onset = number(3) + number(6);
  }
  walkdown::Run(walkdown::LoopbackServers(words.at(0)), number(1), scenario, number(3), number(4));
  return 0;
} catch (const std::exception& failure) {
  std::ignore = std::fputs(failure.what(), stderr);
  return 2;
}
