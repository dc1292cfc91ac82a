// What comes back from cold storage and from a remote sample store, and an incident's stored verdict.
#include <fmt/format.h>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "formats/read_source.h"
#include "fuzz/targets.h"
#include "live/incidents/stored_verdict.h"
#include "report/json.h"
#include "report/ticket.h"
#include "sources/case.h"
#include "store/cold_store.h"
#include "store/remote_samples.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

constexpr Time kStoredDay = std::chrono::sys_days(std::chrono::year(2026) / 3 / 2);

// Whatever was put, each object holds the same bytes, rightly packed under the format that its path calls
// for.
class SwappedObjects : public Objects {
 public:
  explicit SwappedObjects(const std::string& content) : content_(content) {}

  Result<void> Put(const std::string&, std::string_view) override { return {}; }
  Result<std::string> Get(const std::string& path) override {
    return fmt::format("walkdown.{}/1\n{}", path.starts_with("traces") ? "spans" : "rollups", Zstd(content_));
  }
  Result<void> Delete(const std::string&) override { return {}; }

 private:
  const std::string& content_;
};

bool ReadColdObject(const std::string& input) {
  static StateStore state;
  static std::string content;
  static ColdStore cold(state, std::make_unique<SwappedObjects>(content));
  static const bool listed = [] {
    RecordStore records;
    return state.Open(":memory:", false) && records.Open(":memory:", false) &&
           cold.CloseDay(kStoredDay, {"n1"}) &&
           records.Put({.spans = {{.trace_id = "t", .span_id = "s"}}}, kStoredDay) &&
           records.Decide(std::array{TraceFate{"t", true}}) &&
           cold.TakeSpans(records, kStoredDay + 1h).value_or(false);
  }();
  Promise(listed, "the objects cannot be listed");
  content = input;
  DeviceSeries series;
  const bool rolled = cold.ReadRollups("n1", {}, series) && cold.AddRollups(kStoredDay, "n1", series);
  ClipTo({kStoredDay, kStoredDay + 24h}, series);
  const Result<std::vector<Span>> spans = cold.Spans({.id = "t", .limit = 10});
  return (rolled && !series.empty()) || (spans && !spans->empty());
}

std::vector<std::string> ColdSeeds() {
  std::string rollups;
  PutBytes(KeyOf({{{"__name__", "x"}}}), rollups);
  ChunkWriter chunk;
  chunk.Append({Milliseconds(kStoredDay + 1h), 1.5});
  for (int column = 0; column < 3; ++column) PutBytes(chunk.bytes(), rollups);
  std::string span;
  for (const char* const text : {"n1", "4471", "", "t", "s", "", "step", "", "", ""}) PutBytes(text, span);
  for (const std::int64_t number : {5, 7, 0}) PutSigned(number, span);
  return {rollups, span};
}

bool ReadRemoteSamples(const std::string& input) {
  const auto send = [&](const HttpRequest&) -> Result<HttpResponse> { return HttpResponse{200, input}; };
  const RemoteSamples remote("c", send, send, [] { return kStoredDay + 24h; });
  const DeviceSeries read = remote.Read("n1", {kStoredDay, kStoredDay + 24h}).value_or(DeviceSeries());
  std::string request;
  for (const auto& [key, series] : read) remote.Append("n1", key, series.samples, request);
  return !request.empty();
}

std::vector<std::string> RemoteSampleSeeds() {
  return {R"({"isPartial": false, "data": {"result": [{"metric": {"__name__": "walkdown_stored",
      "walkdown_name": "x", "gpu": "0"}, "values": [[1772459400.123, "600.5"], [1772459401, "NaN"]]}]}})"};
}

bool ReadStoredVerdict(const std::string& input) {
  const Result<Verdict> verdict = ParseVerdict(input);
  if (!verdict) return false;
  Promise(ParseVerdict(StoredVerdict(*verdict)).has_value(), "a verdict cannot be read back");
  return !TicketMarkdown(*verdict, {}).empty();
}

std::vector<std::string> VerdictSeeds() {
  ByteStream log = ByteStream::Of("2026-03-02T14:03:10Z n1 kernel: NVRM: Xid (PCI:0000:10:00): 79, gone\n");
  Verdict verdict =
      Diagnose(ResolveCase({{ReadSource("file", log)}, {.host = "n1", .today = kStoredDay}}).value());
  verdict.not_checked.resize(1);
  verdict.ruled_out.resize(1);
  return {VerdictJson(verdict)};
}

}  // namespace

std::vector<FuzzTarget> StoreTargets() {
  return {{"cold-objects", ReadColdObject, ColdSeeds},
          {"remote-samples", ReadRemoteSamples, RemoteSampleSeeds},
          {"stored-verdict", ReadStoredVerdict, VerdictSeeds}};
}

}  // namespace walkdown
