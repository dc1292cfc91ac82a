#include "schedulers/slurm_commands.h"

#include <unistd.h>

namespace walkdown::inline schedulers {

Result<std::string> SlurmCommands::Ask(const std::vector<std::string>& command) const {
  const CommandResult ran = run_(command, 30s);
  if (ran.probe.status == ProbeStatus::kOk) return ran.output;
  return Failure(ErrorKind::kUnavailable, command.front() + " " + ran.probe.detail, "Slurm");
}

Result<std::vector<SlurmNode>> SlurmCommands::Read(const std::vector<std::string>& command) const {
  TRY_ASSIGN(const std::string reservations, Ask({"scontrol", "show", "reservation"}));
  TRY_ASSIGN(const std::string nodes, Ask(command));
  return ReadSlurmNodes(nodes, reservations);
}

Result<std::vector<SlurmNode>> SlurmCommands::Nodes() const {
  return Read({"scontrol", "--all", "show", "node"});
}

Result<SlurmNode> SlurmCommands::Node(const std::string& name) const {
  TRY_ASSIGN(const std::vector<SlurmNode> nodes, Read({"scontrol", "--all", "show", "node", name}));
  if (nodes.size() != 1) return Failure(ErrorKind::kNotFound, "there is no node " + name, "Slurm");
  return nodes.front();
}

Result<void> SlurmCommands::Reserve(const std::string& node, const std::string& name) const {
  const std::string own = ::getuid() == 0 ? "" : "," + std::to_string(::getuid());
  return Tell({"scontrol", "create", "reservation", "ReservationName=" + name, "Nodes=" + node,
               "StartTime=now", "Duration=UNLIMITED", "Users=root" + own, "Flags=MAINT,IGNORE_JOBS"});
}

Result<void> SlurmCommands::Unreserve(const std::string& name) const {
  return name.empty() ? Result<void>() : Tell({"scontrol", "delete", "ReservationName=" + name});
}

}  // namespace walkdown::inline schedulers
