#include "schedulers/node_launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/environment.h"
#include "base/text.h"
#include "process/own_program.h"
#include "schedulers/slurm_commands.h"

namespace walkdown::inline schedulers {
namespace {

constexpr Duration kTimeToLaunch = 20s;

Result<std::string> OutputOf(const std::vector<std::string>& command, Duration deadline) {
  CommandResult ran = RunCommand(command, deadline + kTimeToLaunch);
  if (ran.probe.status == ProbeStatus::kOk) return std::move(ran.output);
  return Failure(ErrorKind::kUnavailable, command.front() + " " + ran.probe.detail);
}

// Which user ssh logs in as is in its own configuration.
Result<std::string> RunOverSsh(const std::string& program, const NodeCommand& command) {
  std::string line = ShellQuoted(program);
  for (const std::string& argument : command.arguments) line += " " + ShellQuoted(argument);
  if (command.as_root) line = "`test -w / || echo sudo -n` " + line;
  return OutputOf({"ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "--", command.node, line},
                  command.deadline);
}

Result<std::string> RunInSlurm(const std::string& program, const NodeCommand& command) {
  std::vector<std::string> line{"srun",
                                "--quiet",
                                "--nodes=1",
                                "--ntasks=1",
                                "--nodelist=" + command.node,
                                "--job-name=walkdown",
                                "--chdir=/",
                                "--export=PATH,LD_LIBRARY_PATH"};
  if (!EnvironmentVariable("SLURM_JOB_ID").empty()) {
    line.insert(line.end(), {"--overlap", "--whole"});
  } else {
    TRY_ASSIGN(const SlurmNode node, SlurmCommands().Node(command.node));
    line.insert(line.end(), {"--exclusive", "--partition=" + node.partitions,
                             fmt::format("--immediate={}", kTimeToLaunch / 1s),
                             fmt::format("--time={}", command.deadline / 1min + 1)});
    if (const std::string& held = node.reservation.empty() ? node.hooks_hold : node.reservation;
        !held.empty())
      line.push_back("--reservation=" + held);
  }
  if (command.as_root && ::geteuid() != 0) line.insert(line.end(), {"sudo", "-n"});
  line.push_back(program);
  line.insert(line.end(), command.arguments.begin(), command.arguments.end());
  return OutputOf(line, command.deadline);
}

}  // namespace

Result<NodeLauncher> MakeLauncher(Launch launch, const NodeProgram& program,
                                  const SchedulerSettings& kubernetes) {
  if (launch == Launch::kKubernetes) return KubernetesLauncher(program, kubernetes);
  std::error_code ignored;
  const std::string path =
      program.path.empty() ? std::filesystem::canonical(OwnProgram(), ignored).string() : program.path;
  return NodeLauncher{std::bind_front(launch == Launch::kSsh ? RunOverSsh : RunInSlurm, path), kTimeToLaunch};
}

Result<void> CheckNodeName(const std::string& name) {
  const auto plain = [](char c) { return IsAlphanumeric(c) || c == '.' || c == '-' || c == '_'; };
  if (!name.empty() && IsAlphanumeric(name.front()) && std::ranges::all_of(name, plain)) return {};
  return Failure(ErrorKind::kUsage, fmt::format(R"("{}" is no name of a node)", Excerpt(name)));
}

}  // namespace walkdown::inline schedulers
