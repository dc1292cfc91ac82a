#include "history/history_report.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"

namespace walkdown::inline history {
namespace {

// A spreadsheet takes a leading = + - or @ for a formula, and a name such as 1e5 or 3-4 for a number or a
// date.
void AddTextCell(std::string_view text, std::string& line) {
  const std::string_view plain = Trim(text);
  const bool is_safe = plain.empty() || IsLetter(plain.front()) || plain.front() == '/';
  line += is_safe ? "\"" : "\"'";
  for (const char c : Printable(text)) line.append(c == '"' ? 2 : 1, c);
  line += "\",";
}

}  // namespace

void WriteHistoryCsv(const HistorySummary& summary, const WritePiece& write) {
  constexpr std::size_t kPiece = 1U << 16U;
  const JobHistory& history = summary.history;
  // Without the mark, Excel reads UTF-8 as another encoding.
  std::string lines =
      "\xEF\xBB\xBFjob,name,user,account,partition,state,hosts,cause,owner,part,error,source,problem,attempt,"
      "start,"
      "end,gpus,failed,same_as_before,gpu_hours,lost_measured,lost_estimated\r\n";
  for (const AttemptRow* const row : summary.rows) {
    const AttemptResult& result = *row->result;
    std::vector<std::string> hosts;
    for (const HostNumber host : row->hosts) hosts.push_back(history.hosts()[host]);
    const std::string job = "job/" + row->job;
    const std::string host_list = CompressHostList(hosts);
    const std::string part = history.PartOf(*row);
    for (const std::string_view text : std::initializer_list<std::string_view>{
             job, row->name, row->user, row->account, row->partition, row->state, host_list,
             result.cause.name(), result.cause.empty() ? "" : ToString(result.owner), part, result.quote,
             result.source, result.problem})
      AddTextCell(text, lines);
    const GpuHours hours = summary.HoursOf(*row);
    fmt::format_to(std::back_inserter(lines), "{},{},{},{},{},{},{:.3f},{:.3f},{:.3f}\r\n", row->number,
                   row->start ? Rfc3339(*row->start) : "",
                   row->start && !row->running ? Rfc3339(*row->start + row->elapsed) : "",
                   row->gpus ? std::to_string(*row->gpus) : "", row->Failed(),
                   summary.same_on_retry.contains(row), hours.allocated, hours.Measured(), hours.estimated);
    if (lines.size() > kPiece) write(std::exchange(lines, {}));
  }
  write(lines);
}

}  // namespace walkdown::inline history
