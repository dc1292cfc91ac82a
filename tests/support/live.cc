#include "support/live.h"

#include "base/text.h"
#include "server/scraper.h"
#include "wire/compression.h"

namespace walkdown {

std::string WriteRequest(const std::string& page, Time time) {
  const SampleBatch batch = ReadScrapedPage(page, {}, time).value();
  std::string request;
  for (const SampleBatch::Series& series : batch.series)
    AppendRemoteWrite(series.key, batch.Of(series), request);
  return Snappy(request);
}

void Live::Say(const std::string& host, const std::string& file, const std::string& line) {
  std::string request;
  AppendOtlpLogs({{.host = host, .file = file}, {{.text = line, .time = now()}}}, request);
  ASSERT_EQ(server_->Post("/v1/logs", request).status, 200);
}

void Live::PostFile(const std::string& query, const std::string& content) {
  const HttpReply reply = server_->Post("/api/v1/files?" + query, content);
  ASSERT_EQ(reply.status, 200) << reply.body;
}

void Live::Pass(Duration length, const std::function<std::string(int)>& page) {
  for (int second = 0; second * 1s < length; ++second) {
    server_->now += 1s;
    if (second % 5 == 0) Write(page(second));
    server_->Tick();
  }
}

Injected Live::Start(Scenario scenario) {
  scenario.hosts = 4;
  scenario.gpus_per_host = 2;
  scenario.start = now() + 1s;
  scenario.fleet_seed = 1;
  const std::vector<Injected> injected =
      fleet_.emplace(scenario, LiveOptions{.scrape_seconds = 5}, counters_).injected();
  return injected.empty() ? Injected{} : injected.front();
}

void Live::Play(Duration length) {
  for (const Time end = now() + length; now() < end && !fleet_->done();) server_->Step(*fleet_);
}

Json Live::Ask(const std::string& target) {
  const HttpReply reply = server_->Get(target);
  EXPECT_EQ(reply.status, 200) << reply.body;
  return Json::parse(reply.body);
}

Json Live::Tell(const std::string& target, const Json& body) {
  return Json::parse(server_->Post(target, body.dump()).body);
}

double Live::Metric(const std::string& name) {
  return ParseDouble(Before(After(server_->Get("/metrics").body, "\n" + name + " "), "\n")).value_or(-1);
}

std::vector<std::string> Live::Listed(const std::string& query) {
  std::vector<std::string> lines;
  const Json answer = Ask("/api/v1/incidents" + query);
  for (const Json& one : answer["incidents"])
    lines.insert(lines.begin(), Join({one["state"], one["cause"], one["part"]}, " "));
  return lines;
}

std::string HostPage(const std::string& host, const HostState& state) {
  const std::string gpu =
      fmt::format(R"({{gpu="0",Hostname="{0}",instance="{0}:9400"{1}}})", host, state.labels);
  return fmt::format(
      "DCGM_FI_DEV_POWER_USAGE{0} {1}\nDCGM_FI_DEV_GPU_UTIL{0} {2}\nDCGM_FI_DEV_ECC_DBE_VOL_TOTAL{0} {3}\n"
      "node_network_carrier{{device=\"eth0\",instance=\"{4}:9100\"}} {5:d}\n",
      gpu, state.watts, state.watts > 200 ? 100 : 0, state.ecc_errors, host, state.link_up);
}

std::string Lldp(const std::string& interface, const std::string& device, const std::string& port) {
  return Json{{"lldp",
               {{"interface",
                 {{interface,
                   {{"via", "LLDP"},
                    {"chassis", {{device, Json::object()}}},
                    {"port", {{"id", {{"type", "ifname"}, {"value", port}}}}}}}}}}}}
      .dump(2);
}

}  // namespace walkdown
