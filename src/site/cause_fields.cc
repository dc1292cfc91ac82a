#include "site/cause_fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "net/address.h"

/// @settings Site rules: causes
/// A new cause has a `name` that starts with `site.`, and is taken to be able to end a job. It needs `owner`,
/// `says` and `action`, and a signature that uses it. A built-in cause takes only `owner`, `action`,
/// `runbook` and `drain`.
///
/// - `owner` is `hardware`, `network`, `storage`, `platform` or `job`.
/// - `action` says what to do, and `runbook` is a link that follows it.
/// - `drain: true` lets a root cause drain the host of its part.
/// - `says` follows the part's name in the summary, and `confirm` is the cheapest test of it.
/// - `part` is who answers for it in a job's log: `rank` (the default), `job`, `host` or `gpu`.
/// - `rerun` is `helps`, `helps_elsewhere`, `fails_again` or `may_help` (the default).

namespace walkdown::inline site {
namespace {

// No built-in cause will ever start so.
constexpr std::string_view kSitePrefix = "site.";

CauseSpec NewSiteCause(const CauseId& id) {
  return {.id = id,
          .texts = {.needs = "a log that the site's rules read",
                    .confirm = "Read the lines that the site's rule matched."},
          .rerun = Rerun::kMayHelp,
          .classes = {CauseClass::kKillsProcess}};
}

}  // namespace

CauseSpec& CauseFields::SpecOf(const YAML::Node& node) {
  const std::string name = Scalar(node);
  const CauseId id(name);
  for (Rule& rule : rules_) {
    if (const auto spec = std::ranges::find(rule.causes, id, &CauseSpec::id); spec != rule.causes.end())
      return *spec;
  }
  const auto is_plain = [](char c) { return IsAlphanumeric(c) || c == '_' || c == '.'; };
  if (!name.starts_with(kSitePrefix) || name.size() > CauseId::kLongest ||
      !std::ranges::all_of(name, is_plain))
    Fail(node,
         fmt::format(R"(expected a built-in cause, or a new one such as site.licence_server, found "{}")",
                     Excerpt(name)));
  return own_.try_emplace(id, OwnCause{NewSiteCause(id), node}).first->second.spec;
}

std::string CauseFields::ReadCause(const YAML::Node& node) {
  using Node = YAML::Node;
  if (!node.IsMap() || !node["name"]) {
    Fail(node, "expected a cause with a `name`");
    return {};
  }
  CauseSpec& spec = SpecOf(node["name"]);
  std::string action;
  std::string runbook;
  const auto owner = [&](const Node& word) {
    constexpr std::array kOwners{Owner::kHardware, Owner::kNetwork, Owner::kStorage, Owner::kPlatform,
                                 Owner::kJob};
    std::array<std::string_view, kOwners.size()> names;
    std::ranges::transform(kOwners, names.begin(), [](Owner one) { return ToString(one); });
    spec.owner = kOwners.at(Choice(word, names));
  };
  const auto drain = [&](const Node& flag) {
    bool drains = false;
    Flag(drains)(flag);
    spec.drain = drains ? Drain::kAlways : Drain::kNever;
  };
  Table table{{"name", [](const Node&) {}},
              {"owner", owner},
              {"action", Text(action)},
              {"runbook", Text(runbook)},
              {"drain", drain}};
  if (IsSiteCause(spec.id)) {
    table.emplace_back("says", Text(spec.texts.predicate));
    table.emplace_back("confirm", Text(spec.texts.confirm));
    table.emplace_back("part", [&](const Node& word) {
      constexpr std::array kLoci{Locus::kRank, Locus::kJob, Locus::kHostIfAlone, Locus::kGpu};
      spec.locus = kLoci.at(Choice(word, std::to_array<std::string_view>({"rank", "job", "host", "gpu"})));
    });
    table.emplace_back("rerun", [&](const Node& word) {
      spec.rerun = static_cast<Rerun>(Choice(
          word, std::to_array<std::string_view>({"helps", "helps_elsewhere", "fails_again", "may_help"})));
    });
  }
  ReadMap(node, table);
  if (IsSiteCause(spec.id) &&
      (spec.owner == Owner::kUnknown || spec.texts.predicate.empty() || action.empty()))
    Fail(node, "a new cause needs `owner`, `says` and `action`");
  if (!runbook.empty() && !IsHttpUrl(runbook))
    Fail(node["runbook"], "expected a link that starts with https:// or http://");
  if (!action.empty()) spec.texts.action.clear();
  std::string advice = action;
  if (!runbook.empty()) advice += fmt::format("{}Runbook: {}", action.empty() ? "" : " ", runbook);
  if (!advice.empty()) spec.texts.action += (spec.texts.action.empty() ? "" : " ") + advice;
  changes_.advice[spec.id] = {std::string(spec.id.name()), advice};
  return std::string(spec.id.name());
}

CauseId CauseFields::KnownCause(const YAML::Node& node) {
  const std::string name = Scalar(node);
  const CauseId id(name);
  if (IsSiteCause(id) || BuiltInCatalogue().Knows(id)) return id;
  std::vector<std::string> names;
  for (const CauseSpec& spec : BuiltInCatalogue().causes()) names.emplace_back(spec.id.name());
  for (const auto& [own, cause] : own_) names.emplace_back(own.name());
  const std::optional<std::string> meant = ClosestMatch(name, names);
  Fail(node, fmt::format(R"(unknown cause "{}"; {})", Excerpt(name),
                         meant ? fmt::format("did you mean {}?", *meant) : "define it under `causes`"));
  return id;
}

void CauseFields::NoteSignature(const CauseId& id, bool of_host) {
  const auto own = own_.find(id);
  if (own == own_.end()) return;
  own->second.used = true;
  // A job's log alone then does not rule it out.
  if (of_host) own->second.spec.shown_by = Telemetry::kKernelLog;
}

void CauseFields::CheckEachCauseIsUsed() {
  for (const auto& [id, cause] : own_) {
    if (!cause.used) Fail(cause.place, fmt::format("no signature has the cause {}", id.name()));
  }
}

Catalogue CauseFields::TakeCatalogue() {
  // The rules that read logged errors and conditions judge any cause that a signature gives.
  Rule own{.judge = [](const RuleInput&) { return Judgements(); }};
  for (const auto& [id, cause] : own_) own.causes.push_back(cause.spec);
  rules_.push_back(std::move(own));
  return Catalogue(std::move(rules_), std::move(changes_));
}

}  // namespace walkdown::inline site
