// Slurm's own commands, from the PATH.
#pragma once

#include <string>
#include <vector>

#include "schedulers/slurm_nodes.h"

namespace walkdown::inline schedulers {

class SlurmCommands {
 public:
  explicit SlurmCommands(CommandRunner run = RunCommand) : run_(std::move(run)) {}

  Result<std::string> Ask(const std::vector<std::string>& command) const;
  Result<void> Tell(const std::vector<std::string>& command) const { return StatusOf(Ask(command)); }

  Result<std::vector<SlurmNode>> Nodes() const;
  Result<SlurmNode> Node(const std::string& name) const;

  // It lets the node's jobs finish, and starts no others but those that root or this user put into it.
  Result<void> Reserve(const std::string& node, const std::string& name) const;
  // An empty name is none.
  Result<void> Unreserve(const std::string& name) const;

 private:
  Result<std::vector<SlurmNode>> Read(const std::vector<std::string>& command) const;

  CommandRunner run_;
};

}  // namespace walkdown::inline schedulers
