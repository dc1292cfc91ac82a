// Sends a server the telemetry of 8,000 simulated GPUs that run one job, over loopback:
//
//     walkdown_load_bench PORT SFLOW_PORT HISTORY_SECONDS LIVE_SECONDS
//
// The history goes as fast as it is taken. Then it prints "live", and goes on in real time, with 100,000
// sFlow samples a second. With an sFlow port of 0 it sends remote write alone, as a peer takes it.
#include <fmt/format.h>

#include <thread>

#include "base/text.h"
#include "net/http_client.h"
#include "sflow_load.h"
#include "sim/live_fleet.h"

namespace walkdown {
namespace {

void Run(int port, int sflow_port, int history, int live) {
  const auto wall = [] { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); };
  const Scenario scenario{.hosts = 1000,
                          .minutes = (history + live) / 60 + 2,
                          .start = std::chrono::floor<std::chrono::seconds>(wall()) - history * 1s};
  std::vector<double> counters;
  LiveFleet fleet(scenario, {.scrape_seconds = 15, .inspect_every = 6}, counters);
  const HttpSend http = MakeHttpClient({.url = fmt::format("http://127.0.0.1:{}", port)}).value();
  const LiveFleet::Send send = [&](const LiveMessage& message) {
    const bool write = message.target == "/api/v1/write";
    if (message.target.empty() || (sflow_port == 0 && !write)) return;
    const HttpResponse answer = http({.path = message.target,
                                      .post = true,
                                      .body = message.body,
                                      .headers = {"Content-Type: application/x-protobuf", "Expect:"}})
                                    .value();
    if (answer.status >= 300) throw std::runtime_error(answer.body);
  };
  while (fleet.now() < *scenario.start + history * 1s || fleet.now() < wall()) fleet.Step(send);
  fmt::print("live\n");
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
  std::vector<int> numbers;
  for (const char* const word : std::span(arguments + 1, arguments + count))
    numbers.push_back(walkdown::ParseInt(word).value_or(0));
  walkdown::Run(numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3));
  return 0;
} catch (const std::exception& failure) {
  std::ignore = std::fputs(failure.what(), stderr);
  return 2;
}
