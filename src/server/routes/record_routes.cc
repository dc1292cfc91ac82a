// The stored logs and spans.
#include "base/redact.h"
#include "base/text.h"
#include "formats/line_prefix.h"
#include "live/stores.h"
#include "server/routes/parameters.h"
#include "server/routes/route_groups.h"
#include "server/routes/span_json.h"

namespace walkdown::inline server {
namespace {

Result<Search> SearchIn(const RecordRoutes& routes, const HttpCall& call, const std::string& id) {
  const Result<Interval> window = WindowIn(call, routes.now());
  const Result<std::int64_t> limit = NumberIn(call, "limit", 1000, 10000);
  if (!window || !limit) return std::unexpected(window ? limit.error() : window.error());
  return Search{
      {.host = DeviceKey(call.Query("host")), .job = call.Query("job"), .ci_run = call.Query("ci_run")},
      call.Query(id),
      *window,
      *limit};
}

}  // namespace

Result<HttpReply> RecordRoutes::GetLogs(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const Search search, SearchIn(*this, call, "path"));
  TRY_ASSIGN(const std::vector<StoredLog> logs, stores.records.Logs(search));
  std::size_t total = 0;
  for (const StoredLog& log : logs) total += static_cast<std::size_t>(std::ranges::count(log.text, '\n'));
  Json lines = Json::array();
  for (const StoredLog& log : logs) {
    std::uint32_t number = log.first_line;
    for (std::string_view text = log.text; !text.empty(); text = After(text, "\n"), ++number) {
      if (std::cmp_greater(total--, search.limit)) continue;
      lines.push_back({{"path", log.path},
                       {"line", number},
                       {"time", Rfc3339(log.time)},
                       {"text", Redact(AsLastDrawn(Before(text, "\n")))}});
      lines.back().update(ProvenanceJson(log.from));
    }
  }
  return HttpReply{.body = Dump({{"schema", "walkdown.logs/1"}, {"lines", lines}})};
}

Result<HttpReply> RecordRoutes::GetTraces(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const Search search, SearchIn(*this, call, "trace"));
  TRY_ASSIGN(const std::vector<Span> spans, stores.ReadSpans(search));
  return HttpReply{.body = Dump({{"schema", "walkdown.traces/1"}, {"spans", ArrayOf(spans, SpanJson)}})};
}

}  // namespace walkdown::inline server
