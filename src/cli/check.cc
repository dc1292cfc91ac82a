#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "base/host_list.h"
#include "check/computation.h"
#include "check/fleet_check.h"
#include "check/judging.h"
#include "check/kernel_messages.h"
#include "check/node_check.h"
#include "check/pair_test.h"
#include "check/replies.h"
#include "cli/check_arguments.h"
#include "cli/outputs.h"
#include "cli/read_walkdown.h"
#include "diagnose/diagnose.h"
#include "process/child_guard.h"
#include "report/json.h"
#include "report/terminal.h"
#include "sources/archive_writer.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

Result<CheckOptions> CheckOptionsOf(const CheckArguments& arguments, const Console& console) {
  TRY_ASSIGN(CheckOptions options, OptionsForOwnNode(arguments.where, console));
  TRY_ASSIGN(options.load, ParseLength("--duration", arguments.duration));
  TRY_ASSIGN(options.deadline, ParseLength("--deadline", arguments.deadline));
  options.level = static_cast<CheckLevel>(std::ranges::find(kCheckLevelNames, arguments.level) -
                                          kCheckLevelNames.begin());
  options.repaired = arguments.repaired;
  if (arguments.for_pairs || !arguments.where.nodes.empty()) options.interface = arguments.interface;
  return options;
}

// The spec, the peers and the cabling.
Result<std::vector<Observations>> ReadBeside(const CheckArguments& arguments, Time now) {
  // A node is written down as it is, and not held against the old spec.
  const bool renews = !arguments.write_spec.empty() && arguments.spec.empty();
  TRY_ASSIGN(std::vector<Observations> sources,
             renews ? std::vector<Observations>() : ReadSpec(arguments.spec, arguments.where.root));
  const ReadCallbacks take{.source = [&](Observations source) { sources.push_back(std::move(source)); }};
  TRY(ReadPaths(arguments.paths, take));
  if (Question question{.today = now}; !arguments.server.walkdown.empty())
    TRY(ReadWalkdown(arguments.server, true, question, take));
  if (!arguments.where.nodes.empty() && LaunchChosen(arguments.where) == Launch::kSrun) {
    const CommandResult tree = RunCommand({"scontrol", "show", "topology"}, 30s);
    if (tree.output.contains("SwitchName="))
      std::ranges::move(ReadResults({{"scontrol show topology", tree.output}}), std::back_inserter(sources));
  }
  return sources;
}

// A repair holds once the node has passed.
void NoteRepair(const CheckOptions& options, const NodeCheck& check, const Verdict& verdict,
                const Console& console) {
  if (!check.repaired_at || verdict.outcome != Outcome::kHealthy) return;
  if (const Result<void> marked = MarkRepaired(options.root, *check.repaired_at); !marked)
    console.err << "walkdown: later checks will not know of the repair: " << ToString(marked.error()) << "\n";
}

Result<void> Save(const CheckArguments& arguments, const std::string& name, const ResultFiles& files,
                  Time now) {
  const std::string path = ArchivePathFor(arguments.out, name);
  ArchiveWriter archive(path, now);
  for (const auto& [member, bytes] : files) archive.Add(member, bytes);
  TRY_ASSIGN(const std::string bytes, archive.Finish());
  return WriteFile(path, bytes, Readers::kOwner);
}

Result<void> WriteSpec(const std::string& path, const Evidence& evidence, const Verdict& verdict) {
  const auto unfinished = [](const TestOfHost& test) { return test.status == TestStatus::kUnfinished; };
  if (verdict.outcome == Outcome::kFault || std::ranges::any_of(evidence.tests, unfinished))
    return Failure(ErrorKind::kUsage, "no spec is written from a node with a fault or an unfinished test",
                   path);
  return WriteFile(path, SpecOf(evidence, evidence.tests.front().part));
}

class CheckCommand {
 public:
  CheckCommand(const CheckArguments& arguments, CheckOptions options, const Console& console)
      : arguments_(arguments), options_(std::move(options)), console_(console) {}

  Result<ExitStatus> Run(bool json) {
    TRY(CheckNothingIsOverwritten(arguments_.paths, {arguments_.write_spec}));
    if (arguments_.out == "-" || arguments_.write_spec == "-")
      return Failure(ErrorKind::kUsage, "standard output holds the verdict, so give a file");
    TRY_ASSIGN(beside_, ReadBeside(arguments_, console_.now()));
    TRY_ASSIGN(const NodeCheck check,
               arguments_.where.nodes.empty() ? CheckNode(options_) : CheckNamedNodes());
    TRY_ASSIGN(const Evidence evidence, Resolve(check.files));
    const Verdict verdict = Diagnose(evidence);
    NoteRepair(options_, check, verdict, console_);
    if (arguments_.reply) return console_.Answer(ReplyOf(WithSpec(check.files)));
    // A file that cannot be written must not cost the answer.
    ExitStatus status = StatusOfOutcome(verdict.outcome);
    const std::set<PartIndex> hosts = TestedHosts(evidence);
    const Result<void> saved =
        arguments_.out.empty()
            ? Result<void>()
            : Save(arguments_, hosts.size() == 1 ? evidence.graph[*hosts.begin()].name : "nodes", check.files,
                   console_.now());
    const Result<void> written =
        arguments_.write_spec.empty() ? Result<void>() : WriteSpec(arguments_.write_spec, evidence, verdict);
    if (!saved || !written) status = console_.Fail(saved ? written.error() : saved.error());
    return console_.Answer(
        json ? VerdictJson(verdict)
             : VerdictText(verdict, console_.colour, arguments_.all ? Needs::kEach : Needs::kFolded),
        status);
  }

 private:
  Result<Evidence> Resolve(const ResultFiles& files) const {
    return ResolveResults(files, beside_, console_.now());
  }

  // The node that asked may not have this one's spec.
  ResultFiles WithSpec(ResultFiles files) const {
    if (Result<std::string> spec = ReadSmallFile(HostFs(options_.root).Path(kUsualSpec)))
      files[options_.host + "/check-spec.json"] = std::move(*spec);
    return files;
  }

  Result<NodeCheck> CheckNamedNodes() {
    TRY_ASSIGN(std::vector<std::string> nodes, NodesNamed(arguments_.where));
    if (nodes.size() > 1 && !arguments_.write_spec.empty())
      return Failure(ErrorKind::kUsage, "a spec is written from one node", "--write-spec");
    if (nodes.size() == 1 && arguments_.where.via.empty() &&
        ShortHostName(nodes.front()) == ShortHostName(options_.host)) {
      options_.interface.reset();
      return CheckNode(options_);
    }
    TRY_ASSIGN(NodeLauncher launcher, LauncherChosen(arguments_.where));
    const auto progress = [&](const std::string& step) {
      if (console_.show_progress) console_.err << step << "\n";
    };
    TRY_ASSIGN(ResultFiles files,
               CheckFleet({std::move(nodes), options_, std::move(launcher),
                           [&](const ResultFiles& so_far) { return Resolve(so_far); }, progress}));
    // A spec that was given here comes before the nodes' own.
    if (!arguments_.spec.empty() || !arguments_.write_spec.empty())
      std::erase_if(files, [](const auto& file) { return file.first.ends_with("/check-spec.json"); });
    return NodeCheck{std::move(files)};
  }

  const CheckArguments& arguments_;
  CheckOptions options_;
  const Console& console_;
  std::vector<Observations> beside_;
};

}  // namespace

ExitStatus RunCheck(const CheckArguments& arguments, bool json, const Console& console) {
  const Result<CheckOptions> options = CheckOptionsOf(arguments, console);
  if (!options) return console.Fail(options.error());
  if (arguments.compute) return console.Answer(ComputeOnEveryGpu(options->root, options->load));
  const ChildGuard guard;
  if (!arguments.pair.empty()) {
    const Result<PairOrder> order = ParsePairOrder(arguments.pair);
    const Result<ResultFiles> files = IfOk(order, [&] { return RunPairTest(*order, options->root); });
    return files ? console.Answer(ReplyOf(*files)) : console.Fail(files.error());
  }
  const Result<ExitStatus> status = CheckCommand(arguments, *options, console).Run(json);
  return status ? *status : console.Fail(status.error());
}

}  // namespace walkdown::inline cli
