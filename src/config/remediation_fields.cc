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
  YamlFields::Table table;
  for (std::size_t i = 0; i < kActionNames.size(); ++i) {
    table.emplace_back(kActionNames.at(i), [&, i](const Node& node) {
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
    });
  }
  return yaml.Map(table);
}

YamlFields::Reader LimitFields(ServiceFields& yaml, NodeLimits& limits) {
  const auto one = [&](NodeLimit& limit) {
    return yaml.Map({{"nodes", yaml.Amount(limit.nodes)}, {"share", yaml.Share(limit.share)}});
  };
  return yaml.Map({{"cap", one(limits.cap)}, {"rate", one(limits.rate)}});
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
  return yaml.Map({{"scheduler", scheduler},
                   {"kubeconfig", yaml.Path(into.scheduler.kubeconfig)},
                   {"context", yaml.Text(into.scheduler.context)},
                   {"rack_label", yaml.Text(into.scheduler.rack_label)},
                   {"low_priority", yaml.Texts(into.scheduler.low_priority)},
                   {"interval", yaml.Length(into.interval)},
                   {"confidence", confidence},
                   {"coverage", yaml.Share(into.coverage)},
                   {"gather", yaml.Length(into.gather)},
                   {"plan_expiry", yaml.Length(into.plan_expiry)},
                   {"approve", yaml.Each(approval)},
                   {"fleet", LimitFields(yaml, into.fleet)},
                   {"group", LimitFields(yaml, into.group)},
                   {"rate_window", yaml.Length(into.rate_window)},
                   {"racks", racks},
                   {"evict_after", [&](const Node& node) { yaml.Length(into.evict_after.emplace())(node); }},
                   {"hooks", Hooks(yaml, into.hooks)},
                   {"on_node", yaml.Map({{"program", yaml.Text(into.on_node.path)},
                                         {"image", yaml.Text(into.on_node.image)},
                                         {"namespace", yaml.Text(into.on_node.space)},
                                         {"runtime_class", yaml.Text(into.on_node.runtime_class)}})},
                   {"load", yaml.Length(into.load)},
                   {"attempts", yaml.Amount(into.attempts)},
                   {"repeat_offender", yaml.Amount(into.repeat_offender)},
                   {"memory", yaml.Length(into.memory)},
                   {"recovery", yaml.Length(into.recovery)},
                   {"settle", yaml.Length(into.settle)}});
}

}  // namespace walkdown::inline config
