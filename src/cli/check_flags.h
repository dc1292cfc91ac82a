// Only command_line.cc includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/check_arguments.h"

namespace walkdown::inline cli {

inline void AddNodeFlags(CLI::App& command, NodeArguments& where, const char* nodes_help) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type);
  };
  add("--root", where.root, "DIR", "Where proc, sys, dev and run are, as in a container")
      ->capture_default_str();
  add("--host", where.host, "NAME", "This node's name; by default its own short one");
  CLI::Option* const nodes = add("--nodes", where.nodes, "HOSTLIST", nodes_help);
  command
      .add_option("--via", where.via,
                  "How to reach them; by default srun inside a job, a Job with --image, and else ssh")
      ->check(CLI::IsMember({"ssh", "srun", "kubernetes"}))
      ->needs(nodes);
  add("--program", where.program.path, "PATH", "Where walkdown is on them; by default where it is here")
      ->needs(nodes);
  add("--image", where.program.image, "IMAGE", "The container image that holds walkdown");
  add("--namespace", where.program.space, "NAME", "The namespace of the Jobs; by default walkdown")
      ->needs(nodes);
  add("--runtime-class", where.program.runtime_class, "NAME",
      "The runtime class that gives a container the GPUs")
      ->needs(nodes);
  add("--kubeconfig", where.kubernetes.kubeconfig, "FILE",
      "The cluster's kubeconfig; by default KUBECONFIG, ~/.kube/config or the pod's account")
      ->needs(nodes);
  add("--context", where.kubernetes.context, "NAME", "The context in that kubeconfig")->needs(nodes);
}

inline void AddCheckFlags(CLI::App& command, CheckArguments& check) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type);
  };
  command.add_option("PATH", check.paths,
                     "Other nodes' saved results to compare with, and files that show the cabling");
  command
      .add_option("--level", check.level, "The default is safe beside a job; the others need an idle node")
      ->check(CLI::IsMember({"default", "quick", "load"}))
      ->capture_default_str();
  add("--duration", check.duration, "DURATION", "How long the load level runs")->capture_default_str();
  add("--deadline", check.deadline, "DURATION", "The longest that one reading of the node's state may take")
      ->capture_default_str();
  add("--spec", check.spec, "FILE", "What the node should have; by default /etc/walkdown/spec.json");
  add("--write-spec", check.write_spec, "FILE", "Write what this node has, if it shows no fault");
  add("--out", check.out, "FILE", "Save the results for explain or another check; %h is the host's name");
  command.add_flag("--repaired", check.repaired,
                   "Ignore what the kernel has logged so far; once the node passes, later checks do too");
  command.add_flag("--all", check.all, "List each cause that could not be checked, with what it needs");
  CLI::Option* const server =
      add("--server", check.server.walkdown, "URL", "Take peers and the cabling from `walkdown serve`");
  add("--token-file", check.server.token_file, "FILE",
      "A file with the server's token; or set WALKDOWN_TOKEN")
      ->needs(server);
  add("--ca-file", check.server.ca_file, "FILE", "The certificate of a private authority, in PEM")
      ->needs(server);
  AddNodeFlags(command, check.where, "Check these nodes, and test them in pairs");
  add("--interface", check.interface, "NAME",
      "Test pairs with TCP on this interface; by default RDMA, or else the fastest");
  command.add_flag("--reply", check.reply)->group("");
  command.add_flag("--for-pairs", check.for_pairs)->group("");
  command.add_flag("--compute", check.compute)->group("");
  command.add_option("--pair", check.pair)->group("");
  command.footer("Exit status: 0 passed, 1 fault, 2 could not run, 3 inconclusive.");
}

inline void AddHookFlags(CLI::App& command, HookArguments& hook) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type);
  };
  command.add_option("verb", hook.verb, "Which hook")
      ->check(CLI::IsMember({"prolog", "epilog", "controller-epilog", "health-check", "advice",
                             "init-container", "admission", "reset", "reboot"}))
      ->required();
  command.add_option("PATH", hook.paths, "For advice, the job's logs; by default the Slurm job's output");
  add("--config", hook.config, "FILE", "The settings of Slurm's hooks; by default /etc/walkdown/slurm.yml");
  add("--gpu", hook.gpu, "UUID", "The GPU to reset");
  add("--boot", hook.boot, "ID", "Reboot only while this is the node's boot id");
  AddNodeFlags(command, hook.where, "The one node to reset or reboot; by default this one");
  add("--listen", hook.listen, "ADDR", "The address of the admission webhook")->capture_default_str();
  add("--certificate", hook.certificate, "FILE", "The admission webhook's certificate, in PEM");
  add("--key", hook.key, "FILE", "The key of that certificate");
  command.footer(
      "Exit status of advice and init-container: 75 retry, 76 retry elsewhere, 77 stop. Slurm's four hooks "
      "exit with 0.");
}

}  // namespace walkdown::inline cli
