#include "cli/history_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "base/text.h"
#include "cli/history_sources.h"
#include "cli/outputs.h"
#include "cli/read_server.h"
#include "history/history_report.h"
#include "report/page.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

constexpr std::string_view kSacctOfHistory =
    "sacct -a -X -D -P -S now-7days -o "
    "JobID,JobIDRaw,State,Start,End,Elapsed,NodeList,AllocTRES,User,Account,Partition,JobName";

// Each makes one form of the answer.
struct HistoryForms {
  std::function<Result<void>(const WritePiece&)> text, json, csv, html;
};

Result<Interval> WindowOf(const HistoryArguments& arguments, Time now) {
  const ServerArguments& times = arguments.server;
  Interval window;
  if (!times.to.empty()) {
    TRY_ASSIGN(window.to, ParseMoment("--to", times.to, now, arguments.timezone));
  }
  if (!times.from.empty()) {
    TRY_ASSIGN(window.from, ParseMoment("--from", times.from, now, arguments.timezone));
  } else if (arguments.paths.empty() || arguments.slurm) {
    window.from = std::min(window.to, now) - 24h;
  }
  if (window.from < std::min(window.to, arguments.paths.empty() ? now : window.to)) return window;
  return Failure(
      ErrorKind::kUsage,
      fmt::format("{} is not before --to, {}", Rfc3339(window.from), Rfc3339(std::min(window.to, now))),
      "--from");
}

Result<HistoryQuestion> QuestionOfHistory(const HistoryArguments& arguments, Time now) {
  HistoryQuestion question{.by = GroupingNamed(arguments.by),
                           .user = arguments.user,
                           .account = arguments.account,
                           .partition = arguments.partition,
                           .host = arguments.host,
                           .cause = arguments.cause};
  TRY_ASSIGN(question.window, WindowOf(arguments, now));
  TRY_ASSIGN(question.habit.interval, ParseLength("--checkpoint-interval", arguments.checkpoint_interval));
  TRY_ASSIGN(question.habit.write_time, ParseLength("--checkpoint-time", arguments.checkpoint_time));
  return question;
}

// A report that cannot be written must not cost the answer, or the other report.
ExitStatus GiveForms(const HistoryForms& forms, const HistoryArguments& arguments, bool json,
                     const Console& console) {
  ExitStatus status = ExitStatus::kOk;
  for (const auto& [path, form] :
       {std::pair(arguments.html, forms.html), std::pair(arguments.csv, forms.csv)}) {
    if (path.empty() || path == "-") continue;
    std::string bytes;
    Result<void> written = form([&](std::string_view piece) { bytes += piece; });
    if (written) written = WriteFile(path, bytes);
    if (!written) status = console.Fail(written.error());
  }
  const auto& report = json ? forms.json : forms.text;
  const Result<void> given =
      (arguments.csv == "-" ? forms.csv : report)([&](std::string_view piece) { console.out << piece; });
  return given ? console.Answer({}, status) : console.Fail(given.error());
}

ExitStatus AskForHistory(const HistoryArguments& arguments, const Interval& window, bool json,
                         const Console& console) {
  HttpRequest request{"/api/v1/history",
                      {{"from", Rfc3339(window.from)},
                       {"to", window.to == Interval{}.to ? "" : Rfc3339(window.to)},
                       {"by", arguments.by},
                       {"user", arguments.user},
                       {"account", arguments.account},
                       {"partition", arguments.partition},
                       {"host", arguments.host},
                       {"cause", arguments.cause},
                       {"checkpoint_interval", arguments.checkpoint_interval},
                       {"checkpoint_time", arguments.checkpoint_time}}};
  std::erase_if(request.form, [](const auto& parameter) { return parameter.second.empty(); });
  const auto form = [&](std::string_view format) {
    return [&, format](const WritePiece& write) -> Result<void> {
      HttpRequest own = request;
      own.form.emplace_back("format", format);
      TRY_ASSIGN(const std::string answer, AskServer(arguments.server, own));
      write(format == "text" ? PrintableLines(answer) : answer);
      return {};
    };
  };
  return GiveForms({form("text"), form("json"), form("csv"), form("html")}, arguments, json, console);
}

ExitStatus SaySourcesHoldNoJob(const JobHistory& history, const Console& console) {
  Page problems(false);
  for (const SourceReport& source : history.unread) problems.Problems(source);
  console.Fail(
      {.message = fmt::format("the files hold no job's record or log; give --slurm, or the output of `{}`",
                              kSacctOfHistory)});
  console.err << problems.text();
  return ExitStatus::kCouldNotRun;
}

}  // namespace

ExitStatus RunHistory(HistoryArguments arguments, bool json, const Console& console) {
  if (arguments.paths.empty() && !arguments.slurm && arguments.kubeconfig.empty() &&
      !arguments.server.any()) {
    if (console.input_is_terminal)
      return console.Fail(
          {.message = "give files or a folder, --slurm, --kubeconfig, --prometheus or --server"});
    arguments.paths = {"-"};
  }
  if (arguments.html == "-") return console.Fail({.message = "only --csv can go to standard output"});
  if (json && arguments.csv == "-")
    return console.Fail({.message = "--json and --csv - cannot both write to standard output"});
  const Result<HistoryQuestion> question =
      IfOk(CheckNothingIsOverwritten(arguments.paths, {arguments.html, arguments.csv}),
           [&] { return QuestionOfHistory(arguments, console.now()); });
  const Result<void> sound = IfOk(question, [&] { return CheckFilters(*question); });
  if (!sound) return console.Fail(sound.error());
  if (!arguments.server.walkdown.empty()) return AskForHistory(arguments, question->window, json, console);
  const Result<JobHistory> history = ReadHistory(arguments, question->window, console);
  if (!history) return console.Fail(history.error());
  if (history->rows.empty() && question->window == Interval{}) return SaySourcesHoldNoJob(*history, console);
  const HistorySummary summary = SummariseHistory(*history, *question);
  const auto form = [&](HistoryFormat format) {
    return [&, format](const WritePiece& write) {
      WriteHistory(summary, format, write);
      return Result<void>();
    };
  };
  using enum HistoryFormat;
  return GiveForms({form(console.colour ? kColouredText : kText), form(kJson), form(kCsv), form(kHtml)},
                   arguments, json, console);
}

}  // namespace walkdown::inline cli
