// `compare` and `runs`.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/read_server.h"
#include "cli/run_arguments.h"
#include "config/server_config.h"
#include "runs/record/run_context.h"
#include "runs/run_report.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

using Form = std::vector<std::pair<std::string, std::string>>;

Result<std::string> Fetch(const ServerArguments& server, const std::string& path, Form form = {}) {
  std::erase_if(form, [](const auto& field) { return field.second.empty(); });
  return AskServer(server, {.path = path, .form = std::move(form)});
}

struct Shelf {
  RunList list;
  RunFiles files;
  RunPlace place;
};

Result<Shelf> Open(const RunsArguments& where, const std::string& run_id = {}) {
  const ServerArguments& server = where.server;
  if (server.walkdown.empty()) {
    const std::string folder = where.folder.empty() ? kDefaultRunsFolder : where.folder;
    Shelf run_store{ListRuns(folder), FilesIn(folder), {.folder = folder}};
    if (run_store.list.runs.empty())
      return Failure(ErrorKind::kNotFound,
                     run_store.list.notes.empty() ? "it holds no runs; record one with `walkdown run`"
                                                  : run_store.list.notes.front(),
                     folder);
    return run_store;
  }
  TRY_ASSIGN(const std::string manifests,
             Fetch(server, "/api/v1/run-manifests", {{"test", where.test}, {"run", run_id}}));
  Shelf run_store{.files =
                      [server](const TestRun& run, const std::string& name) {
                        return Fetch(server, fmt::format("/api/v1/runs/{}/{}", run.id, name));
                      },
                  .place = {.server = WithoutCredentials(server.walkdown)}};
  while (run_store.place.server.ends_with('/')) run_store.place.server.pop_back();
  for (const std::string_view text : Split(manifests, '\x1e')) {
    if (text.empty()) continue;
    Result<TestRun> run = ParseManifest(std::string(text));
    if (!run) return Failure(run.error().kind, ToString(run.error()), run_store.place.server);
    run_store.list.runs.push_back(std::move(*run));
  }
  SortRuns(run_store.list.runs);
  return run_store;
}

// Other CI jobs post the same test meanwhile, so this job's own run comes before a newer one.
Result<const TestRun*> Choose(const Shelf& run_store, const std::string& test, const std::string& id,
                              const std::string& commit = {}) {
  const std::vector<TestRun>& all = run_store.list.runs;
  if (!id.empty()) {
    const auto found = std::ranges::find(all, id, &TestRun::id);
    if (found == all.end()) return Failure(ErrorKind::kNotFound, "there is no run " + Excerpt(id), "--run");
    return &*found;
  }
  const std::string own_job = run_store.place.server.empty() ? "" : OwnJobContext().ci_job_id;
  if (const Runs newest = SelectRuns(all, {test, own_job, commit}, 1); !newest.empty()) return newest.front();
  if (!SelectRuns(all, {test}, 1).empty() && SelectRuns(all, {test, {}, commit}, 1).empty())
    return Failure(ErrorKind::kNotFound, "there is no run of commit " + Excerpt(commit), "--commit");
  if (!SelectRuns(all, {test}, 1).empty())
    return Failure(
        ErrorKind::kNotFound,
        fmt::format("the server has no run of it from CI job {}; give --run for another's", Excerpt(own_job)),
        "--test");
  std::vector<std::string> tests;
  for (const TestRun& run : all) tests.push_back(run.test);
  const std::optional<std::string> meant = ClosestMatch(test, tests);
  return Failure(ErrorKind::kNotFound,
                 fmt::format(R"(there is no run of "{}"{})", Excerpt(test),
                             meant ? fmt::format("; did you mean {}?", *meant) : ""),
                 "--test");
}

// Where the runs are, and in the list.
Result<void> AcceptOn(Shelf& run_store, const ServerArguments& server, const std::string& id) {
  TestRun& run = *std::ranges::find(run_store.list.runs, id, &TestRun::id);
  TRY(Accept(run));
  if (run_store.place.server.empty()) return SaveManifest(run_store.place.folder, run);
  TRY(AskServer(server, {.path = fmt::format("/api/v1/runs/{}/accept", id),
                         .post = true,
                         .body = "{}",
                         .headers = {"Content-Type: application/json"}}));
  return {};
}

ExitStatus StatusOf(const Comparison& comparison) {
  if (comparison.run->state != RunState::kPassed || comparison.verdict == RunVerdict::kCode)
    return ExitStatus::kFault;
  return comparison.verdict == RunVerdict::kSame ? ExitStatus::kOk : ExitStatus::kInconclusive;
}

}  // namespace

ExitStatus RunCompare(const RunsArguments& where, const CompareArguments& arguments, bool json,
                      const Console& console) {
  if (json && arguments.markdown == "-")
    return console.Fail({.message = "--json and --markdown - cannot both write to standard output"});
  if (arguments.accept && where.test.empty() && arguments.run.empty())
    return console.Fail({.kind = ErrorKind::kUsage, .message = "--accept needs --test or --run"});
  Result<Shelf> run_store = Open(where, arguments.run);
  const Result<const TestRun*> run =
      IfOk(run_store, [&] { return Choose(*run_store, where.test, arguments.run, arguments.commit); });
  if (!run) return console.Fail(run.error());
  if (const Result<void> accepted =
          arguments.accept ? AcceptOn(*run_store, where.server, (*run)->id) : Result<void>();
      !accepted)
    return console.Fail(accepted.error());
  if (arguments.accept)
    console.err << fmt::format("Accepted run {}. Later runs are compared with it.\n", Printable((*run)->id));
  RunReport report = ReportOn(**run, run_store->list.runs, run_store->files, run_store->place,
                              {arguments.least_change, arguments.branch});
  std::ranges::copy(run_store->list.notes, std::back_inserter(report.comparison.notes));
  std::string answer = json ? Dump(ComparisonJson(report)) : ComparisonText(report, console.colour);
  if (arguments.markdown == "-") answer = ComparisonMarkdown(report);
  const ExitStatus status = console.Answer(answer, StatusOf(report.comparison));
  Result<void> written =
      arguments.junit.empty() ? Result<void>() : WriteFile(arguments.junit, ComparisonJunit(report));
  if (written && !arguments.markdown.empty() && arguments.markdown != "-")
    written = WriteFile(arguments.markdown, ComparisonMarkdown(report));
  return written ? status : console.Fail(written.error());
}

ExitStatus RunListing(const RunsArguments& where, const ListArguments& arguments, bool json,
                      const Console& console) {
  if (!where.server.walkdown.empty()) {
    const Result<std::string> answer =
        arguments.file.empty()
            ? Fetch(where.server, "/api/v1/runs",
                    {{"test", where.test},
                     {"ci_job", arguments.ci_job},
                     {"commit", arguments.commit},
                     {"limit", std::to_string(arguments.limit)},
                     {"format", json ? "json" : "text"}})
            : Fetch(where.server, fmt::format("/api/v1/runs/{}/{}", arguments.run, arguments.file));
    return answer ? console.Answer(*answer) : console.Fail(answer.error());
  }
  const Result<ServerConfig> config =
      arguments.config.empty() ? ServerConfig() : ReadServerConfig(arguments.config, ReadSmallFile);
  const Result<Shelf> run_store = IfOk(config, [&] { return Open(where); });
  if (!run_store) return console.Fail(run_store.error());
  if (!arguments.file.empty()) {
    const Result<const TestRun*> run = Choose(*run_store, {}, arguments.run);
    const Result<std::string> bytes =
        IfOk(run, [&] { return ExportOf(**run, arguments.file, run_store->files); });
    return bytes ? console.Answer(*bytes) : console.Fail(bytes.error());
  }
  for (const std::string& note : run_store->list.notes) console.err << Printable(note) << '\n';
  const std::vector<TestRun>& all = run_store->list.runs;
  const Runs listed = SelectRuns(all, {where.test, arguments.ci_job, arguments.commit}, arguments.limit);
  const std::vector<Slo> slos = JudgeSlos(all, config->slos, console.now());
  return console.Answer(json ? Dump(RunListJson(listed, all, slos, run_store->place))
                             : RunListText(listed, all, slos, run_store->place, console.colour));
}

}  // namespace walkdown::inline cli
