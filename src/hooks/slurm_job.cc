#include "hooks/slurm_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/read_source.h"

namespace walkdown::inline hooks {
namespace {

constexpr std::string_view kCommentStart = "walkdown, attempt ";

// While a job completes, Slurm shows that in place of its state. Its reason still tells. A job that was
// cancelled has none.
std::string EndingByReason(std::string_view reason, std::string_view exit_code) {
  if (reason == "TimeLimit") return "TIMEOUT";
  if (reason == "NodeDown") return "NODE_FAIL";
  if (reason == "OutOfMemory") return "OUT_OF_MEMORY";
  if (reason == "NonZeroExitCode" || reason == "JobLaunchFailure" || reason.starts_with("RaisedSignal"))
    return "FAILED";
  return exit_code == "0" || exit_code == "0:0" ? "COMPLETED" : "CANCELLED";
}

Result<std::string> AskSqueue(const SlurmCommands& slurm, const std::string& job, const std::string& format) {
  return slurm.Ask({"env", "TZ=UTC", "SLURM_TIME_FORMAT=standard", "squeue", "--all", "--noheader",
                    "--states=all", "--jobs=" + job, "--Format=" + format});
}

}  // namespace

Observations HookedJob::AsSource(const std::string& all_nodes) const {
  const std::string table = fmt::format("JobID|State|Start|End|NodeList\n{}|{}|{}Z|{}|{}\n", number, state,
                                        start, state == "RUNNING" ? "Unknown" : end + "Z", all_nodes);
  ByteStream stream = ByteStream::Of(table);
  return ReadSource("squeue", stream);
}

Result<HookedJob> AskForJob(const SlurmCommands& slurm, const std::string& number) {
  constexpr auto kFields = std::to_array<std::string_view>(
      {"JobID", "JobArrayID", "UserID", "GroupID", "State", "exit_code", "RestartCnt", "BatchFlag", "Requeue",
       "StartTime", "EndTime", "NodeList", "Reason"});
  TRY_ASSIGN(const std::string rows,
             AskSqueue(slurm, number, fmt::format("{}:0|", fmt::join(kFields, ":0|,"))));
  for (const std::string_view row : Split(rows, '\n')) {
    const std::vector<std::string_view> cells = Split(row, '|');
    if (cells.size() <= kFields.size() || cells.front() != number) continue;
    std::map<std::string_view, std::string> field;
    for (std::size_t i = 0; i < kFields.size(); ++i)
      field[kFields.at(i)] = Trim(cells[i]) == "(null)" ? "" : Trim(cells[i]);
    const std::optional<std::int64_t> user = ParseInt64(field["UserID"]);
    const std::optional<std::int64_t> group = ParseInt64(field["GroupID"]);
    if (!user || !group) break;
    const bool completing = field["State"] == "COMPLETING";
    return HookedJob{
        .number = number,
        .id = std::string(Before(field["JobArrayID"], "+")),
        .user = static_cast<unsigned>(*user),
        .group = static_cast<unsigned>(*group),
        .state = completing ? EndingByReason(field["Reason"], field["exit_code"]) : field["State"],
        .completing = completing,
        .restarts = static_cast<std::uint64_t>(ParseInt(field["RestartCnt"]).value_or(0)),
        .can_requeue =
            field["BatchFlag"] != "0" && field["Requeue"] != "0" && !field["JobArrayID"].contains('+'),

        .nodes = field["NodeList"],

        .start = field["StartTime"],
        .end = field["EndTime"]};
  }
  return Failure(ErrorKind::kNotFound, "squeue does not list job " + number, "Slurm");
}

// Its owner could forge these lines, and would gain nothing: the files are opened with that user's rights.
Result<std::vector<std::string>> LogsOfJob(const SlurmCommands& slurm, const HookedJob& job) {
  TRY_ASSIGN(const std::string shown, slurm.Ask({"scontrol", "--all", "show", "job", job.id}));
  std::vector<std::string> paths;
  for (const std::string_view key : {"\n   StdOut=", "\n   StdErr="}) {
    const std::string path(Before(After(shown, key), "\n"));
    if (path.starts_with('/') && !path.starts_with("/dev/") && std::ranges::count(paths, path) == 0)
      paths.push_back(path);
  }
  return paths;
}

Result<std::string> CommentOfJob(const SlurmCommands& slurm, const HookedJob& job) {
  Result<std::string> comment = slurm.Ask(
      {"sacct", "--allocations", "--noheader", "--parsable2", "--jobs=" + job.id, "--format=AdminComment"});
  if (!comment || Trim(*comment).empty()) comment = AskSqueue(slurm, job.id, "admin_comment:0");
  TRY(comment);
  return std::string(Trim(*comment) == "(null)" ? "" : Trim(*comment));
}

bool HasOwnComment(std::string_view comment, const HookedJob& job) {
  return comment.contains(fmt::format("{}{}: ", kCommentStart, job.restarts + 1));
}

Result<void> CommentOnJob(const SlurmCommands& slurm, const HookedJob& job, std::string_view answer) {
  constexpr std::size_t kLongestComment = 1000;
  TRY_ASSIGN(const std::string old, CommentOfJob(slurm, job));
  std::vector<std::string> lines;
  for (const std::string_view line : Split(Trim(answer), '\n')) lines.push_back(SingleSpaced(line));
  std::string comment(Trim(fmt::format("{} {}{}: {}", Trim(Before(old, kCommentStart)), kCommentStart,
                                       job.restarts + 1, Excerpt(Join(lines, " / "), kLongestComment))));
  // It quotes the job's log, and goes through sacctmgr's own quoting, slurmdbd's SQL and sacct's columns.
  std::ranges::replace_if(comment, [](char c) { return c == '"' || c == '\''; }, '`');
  std::ranges::replace_if(comment, [](char c) { return c == '\\' || c == '|' || c == '\n'; }, ' ');
  // scontrol refuses a job that has ended. Accounting may hear of a short job a few seconds late, and
  // sacctmgr 22.05 puts the text in lower case.
  Result<void> done = slurm.Tell({"scontrol", "update", "JobId=" + job.id, "AdminComment=" + comment});
  for (int tries = 0; !done && tries < 4; ++tries) {
    if (tries > 0) std::this_thread::sleep_for(2s);
    const Result<std::string> said =
        slurm.Ask({"sacctmgr", "--immediate", "modify", "job", "where", "jobid=" + job.number, "set",
                   "AdminComment=\"" + comment + "\""});
    done = StatusOf(said);
    if (!done && ContainsAny(done.error().message, {"not running a supported", "not installed"})) break;
  }
  return done;
}

Result<void> RequeueWithout(const SlurmCommands& slurm, const HookedJob& job,
                            const std::vector<std::string>& nodes) {
  // The long format of 22.05 lacks these two.
  TRY_ASSIGN(const std::string lists, slurm.Ask({"squeue", "--all", "--noheader", "--states=all",
                                                 "--jobs=" + job.id, "--format=%n|%x"}));
  const std::string_view own = Trim(After(lists, "|"));
  TRY_ASSIGN(const std::vector<std::string> required, ExpandHostList(Before(lists, "|")));
  if (std::ranges::find_first_of(nodes, required) != nodes.end())
    return Failure(ErrorKind::kUsage, "it asks for the faulty node by name");
  TRY(slurm.Tell({"scontrol", "requeuehold", job.id}));
  const Result<void> excluded =
      slurm.Tell({"scontrol", "update", "JobId=" + job.id,
                  fmt::format("ExcNodeList={}{}{}", own, own.empty() ? "" : ",", Join(nodes, ","))});
  // A job that stayed held would never run again.
  TRY(slurm.Tell({"scontrol", "release", job.id}));
  return excluded;
}

}  // namespace walkdown::inline hooks
