#include <filesystem>
#include <fstream>
#include <ostream>

#include "base/environment.h"
#include "check/judging.h"
#include "check/node_check.h"
#include "cli/check_arguments.h"
#include "cli/service.h"
#include "diagnose/diagnose.h"
#include "hooks/admission.h"
#include "hooks/job_verdict.h"
#include "hooks/repairs.h"
#include "process/child_guard.h"
#include "report/terminal.h"
#include "sources/case.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

// Kubernetes copies this file into the pod's status.
void LeaveTerminationMessage(const std::string& answer) {
  constexpr const char* kPath = "/dev/termination-log";
  std::error_code ignored;
  if (std::filesystem::exists(kPath, ignored)) std::ofstream(kPath) << answer;
}

ExitStatus StatusOfAdvice(const Advice& advice) {
  if (advice.kind == Advice::Kind::kStop) return ExitStatus::kStop;
  return advice.kind == Advice::Kind::kRetry ? ExitStatus::kRetry : ExitStatus::kRetryElsewhere;
}

Result<ExitStatus> GiveAdvice(const HookArguments& arguments, const Console& console) {
  TRY_ASSIGN(const CheckOptions options, OptionsForOwnNode(arguments.where, console));
  std::vector<std::string> logs = arguments.paths;
  Case read{.sources = ForJobsOwner(CheckNode(options).files),
            .question = {.host = options.host, .today = console.now()}};
  const std::ptrdiff_t of_node = std::ssize(read.sources);
  if (const std::string number = EnvironmentVariable("SLURM_JOB_ID"); !number.empty()) {
    const SlurmCommands slurm;
    TRY_ASSIGN(HookedJob job, AskForJob(slurm, number));
    if (logs.empty()) logs = LogsOfJob(slurm, job).value_or(logs);
    // Its script asks because its work has failed.
    std::tie(job.state, job.end) = std::pair("FAILED", FormatTime("%Y-%m-%dT%H:%M:%S", console.now()));
    read.sources.push_back(job.AsSource(job.nodes));
    read.question.job = number;
    if (job.nodes != options.host) read.question.host.clear();
  }
  if (logs.empty()) return Failure(ErrorKind::kUsage, "give the job's log");
  TRY(ReadPaths(logs, {.source = [&](Observations log) {
                  if (!read.question.job.empty()) log.job_id = read.question.job;
                  read.sources.push_back(std::move(log));
                }}));
  TRY_ASSIGN(Evidence evidence, ResolveCase(read));
  Verdict verdict = Diagnose(evidence);
  // Where no job shows, all that is amiss on the node counts as a cause. Only a broken part can be the job's.
  if (!evidence.job && verdict.drain.empty()) {
    read.sources.erase(read.sources.begin(), read.sources.begin() + of_node);
    TRY_ASSIGN(evidence, ResolveCase(std::move(read)));
    verdict = Diagnose(evidence);
  }
  const Advice advice = AdviseOn(verdict, evidence);
  LeaveTerminationMessage(AnswerText(verdict));
  // In a batch script, standard error is the log that the next attempt's verdict reads.
  if (arguments.paths.size() == logs.size()) console.err << AnswerText(verdict);
  return console.Answer(advice.Words() + "\n", StatusOfAdvice(advice));
}

// Only a fault that takes the node out of service stops the pod.
ExitStatus CheckBeforePod(const HookArguments& arguments, const Console& console) {
  const Result<CheckOptions> options = OptionsForOwnNode(arguments.where, console);
  const Result<Evidence> evidence =
      IfOk(options, [&] { return ResolveResults(CheckNode(*options).files, {}, console.now()); });
  if (!evidence) {
    console.Fail(evidence.error());
    return ExitStatus::kOk;
  }
  const Verdict verdict = Diagnose(*evidence);
  LeaveTerminationMessage(AnswerText(verdict));
  console.out << VerdictText(verdict, false);
  return verdict.drain.empty() ? ExitStatus::kOk : ExitStatus::kRetryElsewhere;
}

Result<void> RunRepair(const HookArguments& arguments) {
  const NodeArguments& where = arguments.where;
  const bool resets = arguments.verb == "reset";
  if (where.nodes.empty())
    return resets ? ResetGpu(where.root, arguments.gpu) : RebootNode(where.root, arguments.boot);
  TRY_ASSIGN(const std::vector<std::string> nodes, NodesNamed(where));
  if (nodes.size() > 1) return Failure(ErrorKind::kUsage, "a repair takes one node", "--nodes");
  // Slurm would set a node down that rebooted without its order.
  if (!resets && LaunchChosen(where) == Launch::kSrun)
    return SlurmCommands().Tell({"scontrol", "reboot", nodes.front()});
  TRY_ASSIGN(const NodeLauncher launcher, LauncherChosen(where));
  std::vector<std::string> command{"hook", arguments.verb};
  if (resets) command.insert(command.end(), {"--gpu", arguments.gpu});
  if (!arguments.boot.empty()) command.insert(command.end(), {"--boot", arguments.boot});
  return StatusOf(launcher.run({nodes.front(), command, 5min, true}));
}

Result<ExitStatus> ServeAdmission(const HookArguments& arguments, const Console& console) {
  if (arguments.certificate.empty() || arguments.key.empty())
    return Failure(ErrorKind::kUsage, "the API server calls only over TLS, so give --certificate and --key");
  TRY_ASSIGN(const ListenAddress address, ParseListenAddress(arguments.listen));
  const Signals signals;
  const TlsFiles tls{arguments.certificate, arguments.key};
  TRY_ASSIGN(const std::unique_ptr<HttpServer> server,
             HttpServer::Start(address, tls, {}, AdmissionRoutes(arguments.where.program.image)));
  LogTo(console, console.now)("admitting pods at " + ToString(server->address()));
  // A mounted Secret is renewed in place.
  while (signals.Wait(1min).value_or(SIGHUP) == SIGHUP) std::ignore = server->UseCertificate(tls);
  return ExitStatus::kOk;
}

}  // namespace

ExitStatus RunHook(const HookArguments& arguments, const Console& console) {
  const auto finish = [&](const Result<ExitStatus>& status) {
    return status ? *status : console.Fail(status.error());
  };
  if (arguments.verb == "admission") return finish(ServeAdmission(arguments, console));
  const ChildGuard guard;
  if (arguments.verb == "advice") return finish(GiveAdvice(arguments, console));
  if (arguments.verb == "init-container") return CheckBeforePod(arguments, console);
  if (arguments.verb != "reset" && arguments.verb != "reboot") return RunSlurmHook(arguments, console);
  const Result<void> done = RunRepair(arguments);
  return done ? ExitStatus::kOk : console.Fail(done.error());
}

}  // namespace walkdown::inline cli
