// The server's routes and its log, and the answers of the Prometheus that `explain` asks.
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "fuzz/scratch_folder.h"
#include "fuzz/targets.h"
#include "sources/prometheus.h"
#include "sources/prometheus_scope.h"
#include "store/sample_store.h"
#include "support/bench_server.h"

namespace walkdown {
namespace {

// It has a job and an incident. It is made anew now and then, so that what the inputs store stays small.
BenchServer& ServerWithAnIncident() {
  constexpr int kCallsOfOneServer = 2000;
  static std::optional<BenchServer> server;
  static int calls = 0;
  if (calls++ % kCallsOfOneServer != 0 && server) return *server;
  BenchServer& made = server.emplace();
  std::vector<double> counters;
  LiveFleet fleet({.hosts = 4, .gpus_per_host = 2, .faults = {"gpu.lost"_cause}, .onset = 100},
                  {.scrape_seconds = 15}, counters);
  for (int second = 0; second < 140; ++second) made.Step(fleet);
  return made;
}

// "METHOD TARGET", and on the next line the body. "@" in the target is the incident's id.
bool ReadRequest(const std::string& input) {
  BenchServer& server = ServerWithAnIncident();
  const std::string_view line = Before(input, "\n");
  std::string target(After(line, " "));
  if (const std::vector<Incident> incidents = server.Incidents(); target.contains('@') && !incidents.empty())
    target.replace(target.find('@'), 1, std::to_string(incidents.front().id));
  HttpCall call = CallTo(std::string(Before(line, " ")), target, std::string(After(input, "\n")));
  if (call.body.starts_with('{')) call.headers["content-type"] = "application/json";
  const HttpReply reply = server.Call(call);
  Promise(reply.status != 500, reply.body.c_str());
  Promise(!reply.content_type.starts_with("application/json") || reply.body.empty() ||
              nlohmann::json::accept(reply.body),
          "an answer is not the JSON that it claims to be");
  if (call.method == "POST" && reply.status < 300) server.Tick();
  return reply.status < 300;
}

std::vector<std::string> RequestSeeds() {
  const std::string window = "&from=2026-03-02T13:50:00Z&to=2026-03-02T13:52:10Z";
  const std::string xid = "[9.5] NVRM: Xid (PCI:0000:10:00): 79, gone\n";
  const auto post = [](const std::string& route, const std::string& body) {
    return "POST /api/v1/" + route + "\n" + body;
  };
  return {"GET /metrics",
          "GET /api/v1/fleet",
          "GET /api/v1/live",
          "GET /api/v1/incidents?limit=5",
          "GET /api/v1/incidents/@",
          "GET /api/v1/explain?job=4471" + window,
          "GET /api/v1/observations?host=node01" + window,
          "GET /api/v1/logs?host=node01&limit=5" + window,
          "GET /api/v1/traces?job=4471",
          "GET /api/v1/flows?seconds=5",
          "GET /api/v1/search?q=node01",
          "GET /api/v1/report?incident=@",
          "GET /api/v1/job?job=4471",
          "GET /api/v1/part?part=host/node01" + window,
          "GET /api/v1/topology?job=4471&at=2026-03-02T13:52:00Z",
          "GET /api/v1/storage?host=node01" + window,
          "GET /api/v1/runs?test=t&commit=c",
          "GET /api/v1/profiles?job=4471",
          "GET /api/v1/remediation/history",
          "GET /api/v1/remediation/report?from=now-1d",
          post("incidents/@/silence", R"({"owner": "a", "for": "2h", "comment": "c"})"),
          post("incidents/@/acknowledge", R"({"owner": "a", "until": "2026-03-02T15:00:00Z"})"),
          post("maintenance", R"({"hosts": "node[03-04]", "owner": "a", "for": "2h"})"),
          post("files?host=node02&job=4471", xid),
          post("evidence?name=dmesg&host=n1&timezone=UTC&group=g", xid)};
}

// As a frame whose checksum holds, and then as a whole file.
bool ReadWriteLog(const std::string& input) {
  const ScratchFolder data;
  const std::string folder = data.path() + "/log";
  Promise(MakeFolder(folder) && WriteLog(folder, false).Append(input), "a frame cannot be logged");
  Promise(File::OpenForAppending(folder + "/0000000002.log").value().Append(input).has_value(),
          "a log cannot be written");
  SampleStore store(data.path(), false);
  if (!store.Open()) return false;
  std::vector<std::pair<SeriesId, std::string>> found;
  store.ForEachHot(
      [&](SeriesId id, std::string_view key, std::span<const Sample>) { found.emplace_back(id, key); });
  for (const auto& [id, key] : found) Promise(store.Find(key) == id, "a series is not found by its key");
  return !found.empty();
}

std::vector<std::string> WriteLogSeeds() {
  SampleFrameWriter writer;
  writer.AddKey({}, "n1", KeyOf({{{"Hostname", "n1"}, {"__name__", "x"}, {"gpu", "0"}}}));
  writer.Finish(std::array{SampleRow{{}, {1772460190000, 1.5}}, SampleRow{{}, {1772460191000, 2}}});
  return {std::string(writer.frame())};
}

// The answers to the four kinds of question, one to a line.
bool ReadPrometheusAnswers(const std::string& input) {
  std::vector<std::string_view> answers = Split(input, '\n');
  answers.resize(4);
  const auto send = [&](const HttpRequest& request) -> Result<HttpResponse> {
    constexpr auto kEnds = std::to_array<std::string_view>({"/values", "/series", "/query_range"});
    const auto* const kind =
        std::ranges::find_if(kEnds, [&](std::string_view end) { return request.path.ends_with(end); });
    return HttpResponse{200, std::string(answers[static_cast<std::size_t>(kind - kEnds.begin())])};
  };
  const PrometheusApi api{"prometheus", send, [](Duration) {}};
  const Interval window{FromUnixSeconds(1772460000), FromUnixSeconds(1772460600)};
  std::uint64_t samples = 0;
  const bool lived = FindJobLifetime(api, "4471", window).has_value();
  return ReadPrometheus(api, {.job = "4471"}, window, 1,
                        {.source = [&](const Observations& said) { samples += said.counts.samples; }}) &&
         lived && samples > 0;
}

std::vector<std::string> PrometheusSeeds() {
  const std::string series =
      R"({"__name__":"DCGM_FI_DEV_GPU_UTIL","gpu":"0","instance":"n1:9400","Hostname":"n1","hpc_job":"4471"})";
  const std::string matrix = R"({"status":"success","data":{"resultType":"matrix","result":[{"metric":)" +
                             series + R"(,"values":[[1772460190,"97"]]}]}})";
  return {Join({R"({"status":"success","data":["DCGM_FI_DEV_GPU_UTIL","node_uname_info"]})",
                R"({"status":"success","data":[)" + series + "]}", matrix, matrix},
               "\n")};
}

}  // namespace

std::vector<FuzzTarget> ServiceTargets() {
  return {{"requests", ReadRequest, RequestSeeds},
          {"write-log", ReadWriteLog, WriteLogSeeds},
          {"prometheus", ReadPrometheusAnswers, PrometheusSeeds}};
}

}  // namespace walkdown
