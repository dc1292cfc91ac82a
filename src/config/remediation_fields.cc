#include "config/remediation_fields.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"

namespace walkdown::inline config {
namespace {

using Node = YAML::Node;

// The position of the node's word among these.
std::size_t WordAt(YamlFields& yaml, const Node& node, const std::vector<std::string>& words) {
  const std::string word = yaml.Scalar(node);
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  yaml.Fail(node, fmt::format(R"(expected {}, found "{}")", Join(words, " or "), Excerpt(word)));
  return 0;
}

void CheckCommand(YamlFields& yaml, const Node& node, const std::vector<std::string>& command) {
  const std::set<std::string_view> shells{"sh", "ash", "bash", "dash", "ksh", "zsh"};
  const auto takes_script = [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.contains('c');
  };
  if (shells.contains(FileName(command.front())) && command.size() > 1 && takes_script(command[1]))
    yaml.Fail(node, "expected a program and its arguments, and no shell: put the script in a file");
  if (command.front().empty() || command.front().contains('{'))
    yaml.Fail(node, "expected a program's name first, with no placeholder");
  for (const std::string& argument : command) {
    for (std::string_view rest = argument; rest.contains('{'); rest = After(rest, "{")) {
      const std::string_view name = Before(After(rest, "{"), "}");
      // Other braces may be JSON's.
      if (!name.empty() && std::ranges::all_of(name, IsLetter) &&
          std::ranges::count(kPlaceholders, fmt::format("{{{}}}", name)) == 0)
        yaml.Fail(node, fmt::format("unknown placeholder {{{}}}; expected one of {}", Excerpt(name),
                                    fmt::join(kPlaceholders, ", ")));
    }
  }
}

YamlFields::Reader Hooks(ServiceFields& yaml, std::map<Action, Hook>& hooks) {
  constexpr std::array<std::string_view, kActionNames.size()> kHelp{
      "Saves what only the node holds, before the first repair", "Resets a GPU", "Reboots a node",
      "Files a ticket", "Tests a repaired node. By default it is walkdown's own, through the scheduler"};
  YamlFields::Table table;
  for (std::size_t i = 0; i < kActionNames.size(); ++i) {
    const auto read = [&, i](const Node& node) {
      const auto action = static_cast<Action>(i);
      Hook& hook = hooks[action] = {};
      const auto via = [&](const Node& word) {
        hook.via = static_cast<HookRoute>(WordAt(yaml, word, {"scheduler", "ssh"}));
      };
      yaml.ReadMap(node, {{"command", yaml.Texts(hook.command)},
                          {"url", yaml.Url(hook.url)},
                          {"via", via},
                          {"token_file", yaml.Path(hook.token_file)},
                          {"ca_file", yaml.Path(hook.ca_file)},
                          {"timeout", yaml.Length(hook.timeout)}});
      if (hook.via && (action == Action::kCollect || action == Action::kTicket))
        yaml.Fail(node, "walkdown has hooks of its own only for reset, reboot and load_test");
      if (std::ranges::count(std::array{!hook.command.empty(), !hook.url.empty(), hook.via.has_value()},
                             true) != 1)
        yaml.Fail(node, "expected either a command or a url, or `via` for walkdown's own hook");
      if (hook.url.contains('?')) yaml.Fail(node, "expected a url without a query");
      if (!hook.command.empty()) CheckCommand(yaml, node, hook.command);
    };
    table.emplace_back(std::string(kActionNames.at(i)), read, kHelp.at(i));
  }
  return yaml.Map(table);
}

YamlFields::Reader LimitFields(ServiceFields& yaml, NodeLimits& limits) {
  const auto one = [&](NodeLimit& limit) {
    return yaml.Map({{"nodes", yaml.Amount(limit.nodes)}, {"share", yaml.Share(limit.share)}});
  };
  return yaml.Map({{"cap", one(limits.cap), "The most nodes out of service at once, whoever took them out"},
                   {"rate", one(limits.rate), "The most nodes that walkdown cordons within `rate_window`"}});
}

}  // namespace

YamlFields::Reader RemediationFields(ServiceFields& yaml, RemediationPolicy& into) {
  const auto scheduler = [&](const Node& node) {
    into.scheduler.kind = static_cast<SchedulerSettings::Kind>(
        WordAt(yaml, node, {SchedulerSettings::kNames.begin(), SchedulerSettings::kNames.end()}));
  };
  const auto confidence = [&](const Node& node) {
    into.confidence =
        WordAt(yaml, node, {"likely", "confirmed"}) == 0 ? Confidence::kLikely : Confidence::kConfirmed;
  };
  const auto approval = [&](const Node& node) {
    WordAt(yaml, node, {"cordon", "evict", "repair"});
    into.approve.insert(yaml.Scalar(node));
  };
  const auto racks = [&](const Node& node) {
    std::map<std::string, std::string> lists;
    yaml.Pairs(lists)(node);
    for (const auto& [rack, list] : lists) {
      for (const std::string& host : yaml.Checked(node[rack], ExpandHostList(list))) into.racks[host] = rack;
    }
  };
  return yaml.Map(
      {{"scheduler", scheduler,
        "`none` (the default), `kubernetes`, `slurm` or `both`. With `both`, a node that both list is never "
        "touched, and nothing is done while either is down. With `none`, the dry run takes every host to be "
        "an empty node. A change needs a restart"},
       {"kubeconfig", yaml.Path(into.scheduler.kubeconfig),
        "It may have a token, a client certificate, or an `exec` plugin that prints a token. By default the "
        "pod's service account is used. A change needs a restart"},
       {"context", yaml.Text(into.scheduler.context), "The context in that file. A change needs a restart"},
       {"rack_label", yaml.Text(into.scheduler.rack_label),
        "The label that names a Kubernetes node's rack. A change needs a restart"},
       {"low_priority", yaml.Texts(into.scheduler.low_priority),
        "Priority classes, or Slurm's partitions and QOS, whose work may be evicted. A change needs a "
        "restart"},
       {"interval", yaml.Length(into.interval), "The time between rounds"},
       {"confidence", confidence,
        "The least confidence that is acted on: `likely` (the default) or `confirmed`"},
       {"coverage", yaml.Share(into.coverage),
        "The share of the nodes in service that must have GPU telemetry"},
       {"gather", yaml.Length(into.gather),
        "How long a health event or a fabric fault waits for those of its neighbours"},
       {"plan_expiry", yaml.Length(into.plan_expiry),
        "A plan that cannot cordon in this time ends. An approval lasts as long"},
       {"approve", yaml.Each(approval),
        "Any of `cordon`, `evict` and `repair`. Those steps then wait for `walkdown remediate approve PLAN`"},
       {"fleet", LimitFields(yaml, into.fleet),
        "Limits for the whole fleet. Beyond one, [the breaker](../remediation.md#the-breaker) trips"},
       {"group", LimitFields(yaml, into.group),
        "Limits for each rack and each leaf. Beyond one, that group's plans wait"},
       {"rate_window", yaml.Length(into.rate_window), "The time over which each `rate` is counted"},
       {"racks", racks, "Racks with their host lists, such as `{a7: \"node[01-16]\"}`"},
       {"evict_after", [&](const Node& node) { yaml.Length(into.evict_after.emplace())(node); },
        "For a fatal fault, how long after the cordon any work is evicted. By default, work of normal "
        "priority finishes"},
       {"hooks", Hooks(yaml, into.hooks), "[What carries out a repair](../remediation.md#hooks)"},
       {"on_node",
        yaml.Map({{"program", yaml.Text(into.on_node.path), "walkdown's path on a node"},
                  {"image", yaml.Text(into.on_node.image), "The image of the Kubernetes Job"},
                  {"namespace", yaml.Text(into.on_node.space), "Its namespace, by default `walkdown`"},
                  {"runtime_class", yaml.Text(into.on_node.runtime_class), "Its runtime class"}}),
        "What walkdown's own hooks start on a node"},
       {"load", yaml.Length(into.load), "How long walkdown's own load test loads the GPUs"},
       {"attempts", yaml.Amount(into.attempts),
        "After this many resets and reboots within `memory`, a host gets a ticket at once"},
       {"repeat_offender", yaml.Amount(into.repeat_offender),
        "After this many cordons within `memory`, a host gets a ticket at once"},
       {"memory", yaml.Length(into.memory),
        "How long a host's past counts. The evidence of an ended plan is kept as long"},
       {"recovery", yaml.Length(into.recovery), "How long a node may take to come back from a repair"},
       {"settle", yaml.Length(into.settle), "How long a node must be free of faults after its load test"}});
}

}  // namespace walkdown::inline config
