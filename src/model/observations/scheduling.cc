#include "model/observations/scheduling.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

// Kubernetes draws generated names from an alphabet with no vowels, and no 0, 1 or 3.
bool IsGenerated(std::string_view word, std::size_t shortest, std::size_t longest) {
  return word.size() >= shortest && word.size() <= longest &&
         word.find_first_not_of("bcdfghjklmnpqrstvwxz2456789") == std::string_view::npos;
}

// The DaemonSet controller adds these tolerations to every pod itself.
bool IsAlwaysTolerated(const Taint& taint) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"});
  const std::string_view key = After(taint.key, "node.kubernetes.io/");
  if (std::ranges::find(kKeys, key) == kKeys.end()) return false;
  return taint.effect == (key == "not-ready" || key == "unreachable" ? "NoExecute" : "NoSchedule");
}

bool Tolerates(const Toleration& toleration, const Taint& taint) {
  return (toleration.key.empty() || toleration.key == taint.key) &&
         (toleration.effect.empty() || toleration.effect == taint.effect) &&
         (toleration.any_value || toleration.value == taint.value);
}

bool Meets(const NodeDetail& node, const LabelRequirement& requirement) {
  const auto label = node.labels.find(requirement.key);
  const std::string& operation = requirement.operation;
  if (label == node.labels.end()) return operation == "NotIn" || operation == "DoesNotExist";
  const bool listed = std::ranges::count(requirement.values, label->second) > 0;
  if (operation == "In" || operation == "NotIn") return listed == (operation == "In");
  if (operation != "Gt" && operation != "Lt") return operation == "Exists";
  const std::optional<std::int64_t> value = ParseInt64(label->second);
  const std::optional<std::int64_t> bound = ParseInt64(Join(requirement.values, ","));
  return value && bound && (operation == "Gt" ? *value > *bound : *value < *bound);
}

std::optional<std::string> Unmet(const NodeDetail& node, const std::vector<LabelRequirement>& requirements) {
  for (const LabelRequirement& wanted : requirements) {
    if (Meets(node, wanted)) continue;
    if (wanted.operation == "In" && wanted.values.size() == 1)
      return fmt::format("{}={}", wanted.key, wanted.values.front());
    return std::string(Trim(fmt::format("{} {} {}", wanted.key, wanted.operation, Join(wanted.values, ","))));
  }
  return std::nullopt;
}

}  // namespace

std::string JobInLogName(std::string_view path) {
  const std::string_view id = Before(After(FileName(path), "slurm-"), ".");
  if (!FileName(path).starts_with("slurm-") || !ParseInt64(Before(id, "_"))) return {};
  if (!id.contains('_') || ParseInt(After(id, "_")) >= 0) return std::string(id);
  // An array task's default name is slurm-%A_%a.out. For a job in no array, Slurm writes this for %a.
  return After(id, "_") == "4294967294" ? std::string(Before(id, "_")) : "";
}

Ending EndingNamed(std::string_view state) {
  using enum Ending;
  struct State {
    std::string_view name;
    std::string_view code;
    Ending ending;
  };
  constexpr auto kStates = std::to_array<State>({{"COMPLETED", "CD", kCompleted},
                                                 {"FAILED", "F", kFailed},
                                                 {"BOOT_FAIL", "BF", kNodeFailure},
                                                 {"TIMEOUT", "TO", kTimeLimit},
                                                 {"DEADLINE", "DL", kTimeLimit},
                                                 {"PREEMPTED", "PR", kPreempted},
                                                 {"REQUEUED", "RQ", kRequeued},
                                                 {"CANCELLED", "CA", kCancelled},
                                                 {"OUT_OF_MEMORY", "OOM", kOutOfMemory},
                                                 {"NODE_FAIL", "NF", kNodeFailure}});
  // sacct writes "CANCELLED by 1001", and cuts a long state: "OUT_OF_ME+".
  const std::string_view word = state.substr(0, state.find_first_of(" +"));
  const auto* const found = std::ranges::find_if(kStates, [&](const State& one) {
    return word == one.code || word == one.name ||
           (state.ends_with('+') && word.size() > 3 && one.name.starts_with(word));
  });
  return found == kStates.end() ? kNone : found->ending;
}

std::optional<int> AddGpus(std::optional<int> some, std::optional<int> more) {
  constexpr std::int64_t kMostGpus = 10'000'000;
  if (!some && !more) return std::nullopt;
  return static_cast<int>(
      std::clamp(std::int64_t{some.value_or(0)} + more.value_or(0), std::int64_t{0}, kMostGpus));
}

std::string OwnerOfPod(std::string_view pod) {
  const auto strip = [&](auto is_suffix) {
    const std::size_t dash = pod.rfind('-');
    const bool found = dash != std::string_view::npos && dash > 0 && is_suffix(pod.substr(dash + 1));
    if (found) pod = pod.substr(0, dash);
    return found;
  };
  const bool generated = strip([](std::string_view word) { return IsGenerated(word, 5, 5); });
  if (generated && strip([](std::string_view word) { return IsGenerated(word, 8, 10); }))
    return std::string(pod);
  strip([](std::string_view word) { return ParseInt(word).has_value(); });
  strip([](std::string_view word) {
    return word == "worker" || word == "master" || word == "launcher" || word == "chief";
  });
  return std::string(pod);
}

std::optional<std::string> WhyNotScheduled(const DaemonSet& daemon_set, const NodeDetail& node) {
  std::vector<std::string> taints;
  for (const Taint& taint : node.taints) {
    const auto tolerates = [&](const Toleration& toleration) { return Tolerates(toleration, taint); };
    if (taint.effect == "PreferNoSchedule" || IsAlwaysTolerated(taint) ||
        std::ranges::any_of(daemon_set.tolerations, tolerates))
      continue;
    taints.push_back(
        fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value, taint.effect));
  }
  if (!taints.empty())
    return fmt::format("DaemonSet {} does not tolerate the taint{} {}", daemon_set.name,
                       taints.size() > 1 ? "s" : "", Join(taints, " and "));
  std::optional<std::string> unmet = Unmet(node, daemon_set.selector);
  const auto fails = [&](const std::vector<LabelRequirement>& term) { return Unmet(node, term).has_value(); };
  if (!unmet && !daemon_set.affinity.empty() && std::ranges::all_of(daemon_set.affinity, fails))
    unmet = Unmet(node, daemon_set.affinity.front());
  if (!unmet) return std::nullopt;
  return fmt::format("DaemonSet {} runs only on nodes labelled {}", daemon_set.name, *unmet);
}

}  // namespace walkdown::inline model
