#include <algorithm>

#include "history/history_report.h"
#include "live/fleet/stored_attempts.h"
#include "server/history_metrics.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "sources/moment.h"

namespace walkdown::inline server {
namespace {

Result<HistoryQuestion> HistoryQuestionIn(const HttpCall& call, Time now) {
  TRY_ASSIGN(const std::string by, OneOf(call, "by", {kGroupings.begin(), kGroupings.end()}));
  HistoryQuestion question{.by = GroupingNamed(by),
                           .user = call.Query("user"),
                           .account = call.Query("account"),
                           .partition = call.Query("partition"),
                           .host = call.Query("host"),
                           .cause = call.Query("cause")};
  TRY_ASSIGN(question.window, WindowIn(call, now));
  if (call.Query("from").empty()) question.window.from = std::min(question.window.to, now) - kUsualHistory;
  for (const auto& [name, length] : {std::pair("checkpoint_interval", &question.habit.interval),
                                     std::pair("checkpoint_time", &question.habit.write_time)}) {
    if (call.Query(name).empty()) continue;
    TRY_ASSIGN(*length, ParseLength(name, call.Query(name)));
  }
  TRY(CheckFilters(question));
  return question;
}

}  // namespace

Result<HttpReply> HistoryRoutes::GetHistory(const HttpCall& call, std::string_view) const {
  const std::vector<std::string> formats{"json", "page", "text", "csv", "html"};
  TRY_ASSIGN(const std::string name, OneOf(call, "format", formats));
  const auto format = static_cast<HistoryFormat>(std::ranges::find(formats, name) - formats.begin());
  TRY_ASSIGN(const HistoryQuestion question, HistoryQuestionIn(call, now()));
  TRY_ASSIGN(const JobHistory history, StoredHistory(state, question.window, now()));
  std::string body;
  WriteHistory(SummariseHistory(history, question), format, [&](std::string_view piece) { body += piece; });
  if (format == HistoryFormat::kCsv)
    return Download("walkdown-history.csv", "text/csv; charset=utf-8", std::move(body));
  if (format == HistoryFormat::kHtml)
    return Download("walkdown-history.html", "text/html; charset=utf-8", std::move(body));
  return Compressed(call, format == HistoryFormat::kText ? PlainReply(std::move(body))
                                                         : HttpReply{.body = std::move(body)});
}

}  // namespace walkdown::inline server
