#pragma once

#include <string>
#include <vector>

#include "check/options.h"
#include "cli/arguments.h"
#include "cli/console.h"
#include "config/remediation_policy.h"
#include "schedulers/node_launcher.h"

namespace walkdown::inline cli {

// Which node is meant, and how others are reached.
struct NodeArguments {
  std::string host;
  std::string root = "/";
  std::string nodes;
  std::string via;
  NodeProgram program;
  SchedulerSettings kubernetes;
};

struct CheckArguments {
  NodeArguments where;
  std::vector<std::string> paths;
  ServerArguments server;
  std::string level = "default";
  std::string duration = "10m";
  std::string deadline = "20s";
  std::string spec;
  std::string write_spec;
  std::string out;
  std::string interface;
  bool repaired = false;
  bool all = false;
  // What one walkdown asks of another.
  bool reply = false;
  bool for_pairs = false;
  bool compute = false;
  std::string pair;
};

struct HookArguments {
  std::string verb;
  NodeArguments where;
  std::vector<std::string> paths;
  std::string config;
  std::string gpu;
  std::string boot;
  std::string listen = ":9478";
  std::string certificate;
  std::string key;
};

// The options of a default check of this node.
Result<CheckOptions> OptionsForOwnNode(const NodeArguments& where, const Console& console);
Result<std::vector<std::string>> NodesNamed(const NodeArguments& where);
Launch LaunchChosen(const NodeArguments& where);
Result<NodeLauncher> LauncherChosen(const NodeArguments& where);

ExitStatus RunCheck(const CheckArguments& arguments, bool json, const Console& console);
ExitStatus RunHook(const HookArguments& arguments, const Console& console);
// It never fails, since Slurm would drain the node for that.
ExitStatus RunSlurmHook(const HookArguments& arguments, const Console& console);

}  // namespace walkdown::inline cli
