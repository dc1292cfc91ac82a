#include "schedulers/slurm_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <random>

#include "base/text.h"
#include "formats/job/slurm_job_id.h"
#include "formats/timestamps.h"

namespace walkdown::inline schedulers {
namespace {

using SacctRow = std::map<std::string_view, std::string_view>;

constexpr auto kTableFields =
    std::to_array<std::string_view>({"JobID", "JobIDRaw", "State", "Start", "End", "Elapsed", "NodeList",
                                     "AllocTRES", "FailedNode", "User", "Account", "Partition", "JobName"});
constexpr auto kLogFields =
    std::to_array<std::string_view>({"UID", "WorkDir", "StdOut", "StdErr", "SubmitLine"});

Result<std::string> RunSacct(const CommandRunner& run, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"env", "TZ=UTC", "SLURM_TIME_FORMAT=standard", "sacct"});
  CommandResult ran = run(arguments, 10min);
  if (ran.probe.status == ProbeStatus::kOk) return std::move(ran.output);
  return Failure(ErrorKind::kUnavailable, ran.probe.detail, "sacct");
}

// sbatch(1), "filename pattern". Empty for a pattern that differs by node or task.
std::string ExpandedLogName(std::string_view pattern, SacctRow& row) {
  const std::string_view shown = row["JobID"];
  const std::map<char, std::string_view> values{
      {'j', row["JobIDRaw"]},
      {'J', row["JobIDRaw"]},
      {'A', shown.contains('_') ? Before(shown, "_") : row["JobIDRaw"]},
      {'a', shown.contains('_') ? After(shown, "_") : "4294967294"},
      {'x', row["JobName"]},
      {'u', row["User"]},
      {'%', "%"}};
  std::string path;
  for (; pattern.contains('%'); pattern.remove_prefix(1)) {
    path += Before(pattern, "%");
    pattern = After(pattern, "%");
    const std::string_view width(pattern.begin(), std::ranges::find_if_not(pattern, IsDigit));
    pattern.remove_prefix(width.size());
    if (pattern.empty() || !values.contains(pattern.front())) return {};
    fmt::format_to(std::back_inserter(path), "{:0>{}}", values.at(pattern.front()),
                   std::min(ParseInt(width).value_or(0), 10));
  }
  path += pattern;
  return path.empty() || path.starts_with('/') ? path : fmt::format("{}/{}", row["WorkDir"], path);
}

// Before 24.05, Slurm keeps only the command line. What follows the script's name is the script's.
std::vector<std::string_view> OutputsInCommand(std::string_view command) {
  std::vector<std::string_view> outputs;
  const std::vector<std::string_view> words = Words(command);
  for (std::size_t i = 1; i < words.size() && (words[i].starts_with('-') || words[i - 1].starts_with('-'));
       ++i) {
    const std::string_view word = words[i];
    if (word.starts_with("--output=") || word.starts_with("--error=")) outputs.push_back(After(word, "="));
    if (word.size() > 2 && (word.starts_with("-o") || word.starts_with("-e")))
      outputs.push_back(word.substr(2));
    if (i + 1 < words.size() && (word == "-o" || word == "-e" || word == "--output" || word == "--error"))
      outputs.push_back(words[i + 1]);
  }
  return outputs;
}

SlurmLogPlace LogPlaceOf(SacctRow& row) {
  SlurmLogPlace place{.user = static_cast<unsigned>(ParseInt64(row["UID"]).value_or(-1)),
                      .folder = std::string(row["WorkDir"]),
                      .task = std::string(row["JobID"].contains('_') ? row["JobID"] : "")};
  std::string_view end = row["End"];
  if (const std::optional<Stamp> stamp = TakeIsoTime(end)) place.end = stamp->reading;
  for (const std::string_view pattern : row["StdOut"].empty() ? OutputsInCommand(row["SubmitLine"])
                                                              : std::vector{row["StdOut"], row["StdErr"]}) {
    const std::string path = ExpandedLogName(pattern, row);
    if (!path.empty() && std::ranges::count(place.paths, path) == 0) place.paths.push_back(path);
  }
  return place;
}

void AddToTable(SacctRow& row, std::string& table) {
  for (const std::string_view field : kTableFields) {
    const std::string_view cell = row[field];
    std::ranges::replace_copy_if(
        cell, std::back_inserter(table), [](char c) { return c == '|' || c == '\n' || c == '\r'; }, ' ');
    if ((field == "Start" || field == "End") && !cell.empty() && IsDigit(cell.front())) table += 'Z';
    table += field == kTableFields.back() ? '\n' : '|';
  }
}

}  // namespace

Result<SlurmAccounts> AskSlurmAccounts(const CommandRunner& run, const Interval& window) {
  if (run({"sacct", "--usage"}, 30s).probe.status == ProbeStatus::kAbsent)
    return Failure(ErrorKind::kUsage, "sacct is not on the PATH; run this on a login node", "--slurm");
  TRY_ASSIGN(const std::string help, RunSacct(run, {"--helpformat"}));
  const std::vector<std::string_view> offered = Words(help);
  const auto is_offered = [&](std::string_view field) { return std::ranges::count(offered, field) > 0; };
  std::vector<std::string_view> fields;
  std::ranges::copy_if(kTableFields, std::back_inserter(fields), is_offered);
  std::ranges::copy_if(kLogFields, std::back_inserter(fields), is_offered);
  // A job's name and command are its user's text, and could hold any separator that the user can foresee.
  std::random_device random;
  const std::string separator = fmt::format("~{:08x}{:08x}~", random(), random());
  const auto moment = [](Time time) { return FormatTime("%Y-%m-%dT%H:%M:%S", time); };
  TRY_ASSIGN(
      const std::string output,
      RunSacct(run, {"--allusers", "--allocations", "--duplicates", "--parsable", "--noheader",
                     "--delimiter=" + separator, "--starttime=" + moment(window.from),
                     "--endtime=" + moment(window.to), fmt::format("--format={}", fmt::join(fields, ","))}));
  SlurmAccounts accounts{.table = fmt::format("{}\n", fmt::join(kTableFields, "|"))};
  for (std::string_view rest = output; rest.contains(separator);) {
    SacctRow row;
    for (const std::string_view field : fields) {
      row[field] = Trim(Before(rest, separator));
      rest = After(rest, separator);
    }
    AddToTable(row, accounts.table);
    // A heterogeneous job writes to the log of its first component.
    if (!row["JobID"].contains('+') || row["JobID"].ends_with("+0"))
      accounts.logs[SlurmJobId::Shown(row["JobID"], row["JobIDRaw"]).Job()] = LogPlaceOf(row);
  }
  return accounts;
}

}  // namespace walkdown::inline schedulers
