#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "base/disk.h"
#include "base/text.h"
#include "cli/commands.h"
#include "report/json.h"
#include "report/page.h"

namespace walkdown::inline cli {
namespace {

namespace fs = std::filesystem;

// Keeps the file that was last written open, and the first failure.
class FolderWriter {
 public:
  explicit FolderWriter(fs::path folder) : folder_(std::move(folder)) {}

  void Append(const std::string& path, std::string_view bytes) {
    if (path != path_) {
      Close();
      path_ = path;
      std::error_code reported_by_open;
      fs::create_directories((folder_ / path).parent_path(), reported_by_open);
      file_.open(folder_ / path, std::ios::binary | std::ios::app);
    }
    file_ << bytes;
    NoteFailure();
  }

  const std::optional<Error>& Close() {
    if (file_.is_open()) file_.close();
    NoteFailure();
    return failure_;
  }

 private:
  void NoteFailure() {
    if (!file_ && !failure_)
      failure_ = Error{.kind = ErrorKind::kUnreadable,
                       .source = (folder_ / path_).string(),
                       .message = std::generic_category().message(errno)};
  }

  fs::path folder_;
  std::string path_;
  std::ofstream file_;
  std::optional<Error> failure_;
};

}  // namespace

Result<CauseId> ParseCause(const std::string& name) {
  std::vector<std::string> names;
  for (const CauseId& cause : SimulatedCauses()) {
    if (cause.name() == name) return cause;
    names.emplace_back(cause.name());
  }
  const std::optional<std::string> meant = ClosestMatch(name, names);
  return Failure(
      ErrorKind::kUsage,
      fmt::format(R"(unknown cause "{}"; {})", name,
                  meant ? fmt::format("did you mean {}?", *meant) : "the causes are " + Join(names, ", ")),
      "--fault");
}

ExitStatus RunSim(SimArguments arguments, bool json, const Console& console) {
  for (const std::string& name : arguments.faults) {
    const Result<CauseId> cause = ParseCause(name);
    if (!cause) return console.Fail(cause.error());
    arguments.scenario.faults.push_back(*cause);
  }
  if (std::error_code unknown; arguments.folder.empty() || (fs::exists(arguments.folder, unknown) &&
                                                            !fs::is_empty(arguments.folder, unknown))) {
    return console.Fail({.kind = ErrorKind::kUsage,
                         .source = "--out",
                         .message = fmt::format(R"("{}" is not a new or empty folder)", arguments.folder)});
  }
  if (arguments.rough) arguments.scenario = Roughened(arguments.scenario);
  FolderWriter writer(arguments.folder);
  const auto injected = Simulate(arguments.scenario, [&](const std::string& path, std::string_view bytes) {
    writer.Append(path, bytes);
  });
  if (const std::optional<Error> failure = injected ? writer.Close() : injected.error()) {
    // Half an incident would be explained as if it were whole. The folder was empty.
    for (const std::string& name : NamesIn(arguments.folder)) Remove(fs::path(arguments.folder) / name);
    return console.Fail(*failure);
  }
  if (json) return console.Answer(InjectedJson(*injected));

  Page page(console.colour);
  page.Line(fmt::format("Wrote a simulated job on {} GPUs to {}",
                        arguments.scenario.hosts * arguments.scenario.gpus_per_host, arguments.folder));
  for (const Injected& fault : *injected) {
    page.Line(fmt::format("  {} on {}{}{}", fault.cause.name(), fault.part,
                          fault.onset ? " from " + Rfc3339(*fault.onset) : "",
                          fault.harms_job ? "" : ", harmless to the job"));
  }
  return console.Answer(page.text());
}

}  // namespace walkdown::inline cli
