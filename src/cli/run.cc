#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/disk.h"
#include "base/text.h"
#include "cli/host_name.h"
#include "cli/read_server.h"
#include "cli/run_arguments.h"
#include "runs/record/recorder.h"
#include "runs/run_folder.h"
#include "sources/moment.h"

namespace walkdown::inline cli {
namespace {

// For the last sample, an outside profiler and the files. A server gets its own timeout besides.
constexpr Duration kClosingPatience = 15s;

Result<std::string> FolderFor(const RunsArguments& where) {
  if (!where.folder.empty() || where.server.walkdown.empty())
    return where.folder.empty() ? kDefaultRunsFolder : where.folder;
  std::error_code failure;
  std::string folder = std::filesystem::temp_directory_path(failure) / "walkdown-run-XXXXXX";
  if (failure || mkdtemp(folder.data()) == nullptr)
    return Failure(ErrorKind::kUnavailable, "cannot make a temporary folder", folder);
  return folder;
}

Result<Recording> Prepare(const RunsArguments& where, const RunArguments& arguments, const Console& console) {
  TRY_ASSIGN(const std::string host, HostName(arguments.host));
  TRY_ASSIGN(const Duration interval, ParseLength("--interval", arguments.interval));
  TRY_ASSIGN(const std::string folder, FolderFor(where));
  const std::string test = where.test.empty() ? std::string(FileName(arguments.command.front())) : where.test;
  Recording recording{.context = BeginRun(test, arguments.command, OwnVariables(), console.now()),
                      .folder = folder,
                      .temporary = where.folder.empty() && !where.server.walkdown.empty(),
                      .sampling = {.hostname = host,
                                   .interval = std::clamp<Duration>(interval, 100ms, 2s),
                                   .disks = arguments.disks},
                      .figure_files = arguments.figures,
                      .profile = !arguments.no_profile,
                      .profiler = arguments.profiler,
                      .keep_traces = arguments.keep_traces,
                      .now = console.now};
  if (!where.server.walkdown.empty())
    recording.server = [server = where.server] {
      return ClientFor(server, server.walkdown, "WALKDOWN_TOKEN");
    };
  TestRun& run = recording.context.run;
  run.host = host;
  if (!arguments.branch.empty()) run.branch = arguments.branch;
  if (!arguments.commit.empty()) {
    if (!run.commit_url.empty())
      run.commit_url.replace(run.commit_url.size() - run.commit.size(), run.commit.size(), arguments.commit);
    run.commit = arguments.commit;
  }
  Result<void> made = MakeFolder(fmt::format("{}/{}", folder, run.id));
  if (made) made = SaveManifest(folder, run);
  TRY(made);
  return recording;
}

}  // namespace

void RunWrapped(const RunsArguments& where, const RunArguments& arguments, const Console& console) {
  Result<Recording> recording = Prepare(where, arguments, console);
  if (!recording) {
    console.err << Printable(
                       fmt::format("walkdown: this run is not recorded: {}", ToString(recording.error())))
                << '\n'
                << std::flush;
    RunBare(arguments.command);
  }
  const Duration delivery = recording->server ? ParseDuration(where.server.timeout).value_or(0s) : 0s;
  Supervise({.command = arguments.command,
             .log = fmt::format("{}/{}/{}", recording->folder, recording->context.run.id, run_file::kLog),
             .patience = kClosingPatience + delivery,
             .record = [&](RecorderLine line) { RecordRun(std::move(*recording), std::move(line)); }});
}

}  // namespace walkdown::inline cli
