// Sends a server what one real agent spooled, again and again under the names of many hosts, over loopback:
//
//     walkdown_agents_bench SPOOL_FOLDER URL AGENTS SECONDS
//
// Each job has 16 hosts. It prints how many batches were taken, and how far behind it was at the end.
#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "base/disk.h"
#include "base/text.h"
#include "export/spool/spool_frame.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "net/http_client.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

constexpr int kHostsInAJob = 16;
constexpr int kThreads = 8;
constexpr Duration kPushInterval = 5s;

Time Now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::vector<StreamBatch> ReadSpool(const std::string& folder) {
  std::vector<StreamBatch> batches;
  for (const std::string& name : NamesIn(folder)) {
    const std::string content =
        name.ends_with(".spool") ? ReadWholeFile(fmt::format("{}/{}", folder, name)).value() : "";
    std::string_view bytes = content;
    std::uint64_t skipped = 0;
    while (const std::optional<Frame> frame = TakeFrame(bytes, skipped))
      batches.push_back(
          DecodeBatch(Decompress("zstd", frame->encoded_batches.front().body, kEncodedBatchBytes).value())
              .value());
  }
  return batches;
}

void Rename(Observations& source, int host) {
  const std::string job = std::to_string(1000 + host / kHostsInAJob);
  for (PartRef& ref : source.refs) {
    if (ref.name.starts_with("GPU-")) ref.name.replace(4, 8, fmt::format("{:08x}", host));
    if (ref.device.empty()) continue;
    ref.device += "-" + job;
    ref.netdev += fmt::format("s{}", host % kHostsInAJob);
  }
  if (!source.job_id.empty()) source.job_id = job;
  for (auto& workload : source.workloads) workload.detail.job = job;
  for (auto& membership : source.memberships) {
    membership.detail.rank += host % kHostsInAJob * membership.detail.size;
    membership.detail.size *= kHostsInAJob;
  }
  for (auto& attribute : source.attributes) {
    if (attribute.detail.trait == Trait::kIpAddress)
      attribute.detail.value =
          fmt::format("10.{}.{}.{}", Split(attribute.detail.value, '.').at(1), host / 250, host % 250 + 1);
  }
}

std::string Rewritten(StreamBatch batch, int host, int round, Time now) {
  batch.agent = fmt::format("node{:04}", host);
  batch.sequence = static_cast<std::uint64_t>(round) + 1;
  Time newest;
  for (const Observations& source : batch.sources) {
    for (const RawSeries& series : source.series) newest = std::max(newest, series.times.back());
  }
  for (Observations& source : batch.sources) {
    Rename(source, host);
    ForEachStamp(source, [&](Stamp& stamp, std::uint32_t) { stamp.reading += now - newest; });
    for (RawSeries& series : source.series) {
      for (Time& time : series.times) time += now - newest;
      // The machine that recorded it may have no time server.
      if (series.signal == Signal::kClockSynced) std::ranges::fill(series.values, 1);
      if (series.signal == Signal::kWallClock)
        series.values = {Seconds(series.times.back().time_since_epoch())};
    }
  }
  return Zstd(EncodeBatch(batch));
}

void Run(const std::vector<StreamBatch>& batches, const std::string& url, int agents, int seconds) {
  const Time began = Now();
  const int rounds = static_cast<int>(seconds * 1s / kPushInterval);
  std::atomic<int> taken = 0;
  std::vector<std::jthread> threads;
  for (int first = 0; first < kThreads; ++first) {
    threads.emplace_back([&, first] {
      const HttpSend send = MakeHttpClient({.url = url}).value();
      for (int round = 0; round < rounds; ++round) {
        for (int host = first; host < agents; host += kThreads) {
          const Time due = began + round * kPushInterval + host * kPushInterval / agents;
          std::this_thread::sleep_until(due);
          const std::string body = Rewritten(batches.at(static_cast<std::size_t>(round)), host, round, due);
          const Result<HttpResponse> answer = send({.path = "/api/v1/observations",
                                                    .post = true,
                                                    .body = body,
                                                    .headers = {"Content-Encoding: zstd"}});
          taken += answer && answer->status < 300 ? 1 : 0;
        }
      }
    });
  }
  threads.clear();
  fmt::print("{} of {} batches taken, {:.1f} s behind\n", taken.load(), rounds * agents,
             std::max(Seconds(Now() - began - rounds * kPushInterval), 0.0));
}

}  // namespace
}  // namespace walkdown

int main(int count, char** values) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(values, values + count);
  if (arguments.size() != 5) {
    fmt::print(stderr, "usage: walkdown_agents_bench SPOOL_FOLDER URL AGENTS SECONDS\n");
    return 2;
  }
  walkdown::Run(walkdown::ReadSpool(arguments[1]), arguments[2], std::stoi(arguments[3]),
                std::stoi(arguments[4]));
}
