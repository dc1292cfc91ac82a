#include "site/site_rules.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "config/yaml_fields.h"
#include "site/cause_fields.h"

/// @settings Site rules
/// The file's `version` is 1, and may be left out. It holds at most 1 MiB and {kMostRules} rules. Each
/// signature, step pattern, metric and GPU rule has a `name` and `examples`, and may have `counter_examples`.
///
/// Each of `signatures` has these keys:
///
/// - `log` is `job` (the default) for a job's output, or `host` for a kernel's or a service's log.
/// - `match` is an [RE2](https://github.com/google/re2/wiki/Syntax) pattern. It sees the message without the
///   time, rank and level in front of it. In a job's log, the named groups `rank`, `local`, `host` and
///   `adapter` say who is meant. In a host's log, `pci`, `uuid` and `name` say which part.
/// - `cause` is [a built-in cause](catalogue.md#causes) or one of the file's. In its place, `harmless: true`
///   says that the line is no error.
/// - `says` follows the part's name in the summary.
/// - For a host's log, `weight` is [`proof`, `minor`, `symptom` or
///   `warning`](rules.md#what-one-line-of-a-hosts-log-shows). The default is `minor` for a built-in cause,
///   and `proof` for the file's own.
/// - For a host's log, `part` is `host` (the default), `gpu`, `nic`, `disk` or `mount`. With `times`, the
///   rule holds only once the message has come that often.
///
/// The other sections have these:
///
/// - `steps` has `match`, with the group `step`, and any of `total`, `loss`, and the step's time as `seconds`
///   or `ms`.
/// - In `metrics`, `name` is the site's metric, and `same_as` [a built-in one](catalogue.md#signals) with the
///   same unit and labels. An example is a line of Prometheus's text format.
/// - In `gpus`, `model` is a part of the model's name, and the first rule that fits holds. `hot_celsius` and
///   `hot_memory_celsius` are where a GPU that clocks down counts as hot. `corrected_errors` is how many make
///   a warning. An example is a model's name.
/// - `turn_off` has a `cause`, which is then neither found nor ruled out. Or it has a `line`, and the
///   built-in signatures that match it become harmless.

namespace walkdown::inline site {
namespace {

constexpr std::size_t kMostRules = 1000;

class RulesReader : public CauseFields {
 public:
  using CauseFields::CauseFields;
  using Node = YAML::Node;

  void Read(const Node& root) {
    const auto each = [this](void (RulesReader::*read)(const Node&)) {
      return Each([this, read](const Node& node) { (this->*read)(node); });
    };
    // A signature may stand before its cause.
    if (root.IsMap() && root["causes"]) each (&RulesReader::ReadNamedCause)(root["causes"]);
    ReadMap(root, {{"version", [this](const Node& node) { Choice(node, std::array{std::string_view("1")}); }},
                   {"causes", [](const Node&) {}},
                   {"signatures", each(&RulesReader::ReadSignature)},
                   {"steps", each(&RulesReader::ReadStepPattern)},
                   {"metrics", each(&RulesReader::ReadAlias)},
                   {"gpus", each(&RulesReader::ReadThresholds)},
                   {"turn_off", each(&RulesReader::ReadTurnOff)}});
    CheckEachCauseIsUsed();
  }

  Result<std::unique_ptr<SiteRules>> Finish() {
    // Of a host's rows, the first that matches is taken.
    of_hosts_.insert(of_hosts_.end(), built_in_of_hosts_.begin(), built_in_of_hosts_.end());
    of_jobs_.insert(of_jobs_.end(), built_in_of_jobs_.begin(), built_in_of_jobs_.end());
    TRY_ASSIGN(Signatures of_jobs, Signatures::Compile(std::move(of_jobs_)));
    TRY_ASSIGN(Signatures of_hosts, Signatures::Compile(std::move(of_hosts_)));
    SiteSignatures signatures{std::move(of_jobs), std::move(of_hosts)};
    if (!steps_.empty()) {
      TRY_ASSIGN(signatures.steps, Signatures::Compile(std::move(steps_)));
    }
    return std::make_unique<SiteRules>(std::move(signatures), std::move(aliases_), TakeCatalogue(),
                                       std::move(examples_));
  }

 private:
  // Reads the keys that every rule has, and returns its name.
  std::string ReadRule(const Node& node, Table table, std::optional<RuleExample::Of> examples_of) {
    std::string name;
    std::vector<std::pair<Node, bool>> examples;
    table.emplace_back("name", Text(name));
    if (examples_of) {
      table.emplace_back("examples", Each([&](const Node& one) { examples.emplace_back(one, true); }));
      table.emplace_back("counter_examples",
                         Each([&](const Node& one) { examples.emplace_back(one, false); }));
    }
    ReadMap(node, table);
    NoteName(node, name);
    if (!examples_of) return name;
    if (std::ranges::none_of(examples, [](const auto& one) { return one.second; }))
      Fail(node, "expected `examples`, with at least one that the rule must match");
    for (const auto& [text, must_match] : examples)
      examples_.push_back(
          {name, *examples_of, Scalar(text), must_match, static_cast<std::uint32_t>(text.Mark().line + 1)});
    return name;
  }

  void NoteName(const Node& node, const std::string& name) {
    if (name.empty() || name != Excerpt(name, 100))
      Fail(node, "expected a `name` of at most 100 printable characters");
    if (!names_.insert(name).second)
      Fail(node, fmt::format(R"(another rule is named "{}" too)", Excerpt(name)));
    if (names_.size() > kMostRules) Fail(node, fmt::format("a file holds at most {} rules", kMostRules));
  }

  void ReadNamedCause(const Node& node) { NoteName(node, ReadCause(node)); }

  Reader Pattern(std::string& into, std::vector<std::string> groups) {
    return [this, &into, groups = std::move(groups)](const Node& node) {
      into = Scalar(node);
      const Result<std::vector<std::string>> named = GroupsOfPattern(into);
      if (!named) {
        Fail(node, named.error().message);
        return;
      }
      for (const std::string& group : *named) {
        if (std::ranges::count(groups, group) == 0)
          Fail(node, fmt::format(R"(unknown group "{}"; expected one of {})", group, Join(groups, ", ")));
      }
      const Result<Signatures> alone = Signatures::Compile({{.match = into}});
      if (!alone) Fail(node, alone.error().message);
      if (alone && alone->MatchesAny("")) Fail(node, "this pattern matches every line");
    };
  }

  void ReadSignature(const Node& node) {
    constexpr auto kLogs = std::to_array<std::string_view>({"job", "host"});
    const bool of_host = node.IsMap() && node["log"] && Choice(node["log"], kLogs) == 1;
    Signature row;
    bool harmless = false;
    Table table{
        {"log", [](const Node&) {}},
        {"match", Pattern(row.match, of_host ? std::vector<std::string>{"pci", "uuid", "name"}
                                             : std::vector<std::string>{"rank", "local", "host", "adapter"})},
        {"cause", [&](const Node& cause) { row.means.cause = KnownCause(cause); }},
        {"says", Text(row.means.predicate)},
        {"harmless", Flag(harmless)}};
    std::optional<Weight> weight;
    if (of_host) AddHostFields(row.condition, weight, table);
    row.rule =
        ReadRule(node, std::move(table), of_host ? RuleExample::Of::kHostLog : RuleExample::Of::kJobLog);
    if (row.match.empty()) Fail(node, "expected a `match`");
    if (row.means.cause.empty() != harmless) Fail(node, "expected either a `cause` or `harmless: true`");
    NoteSignature(row.means.cause, of_host);
    // A built-in cause may drain a host, and that takes the site's explicit word.
    row.condition.weight = weight.value_or(IsSiteCause(row.means.cause) ? Weight::kProof : Weight::kMinor);
    if (of_host) row.form = Signature::Form::kCondition;
    if (harmless) MakeHarmless(row);
    (of_host ? of_hosts_ : of_jobs_).push_back(std::move(row));
  }

  void AddHostFields(ConditionRow& condition, std::optional<Weight>& weight, Table& table) {
    table.emplace_back("weight", [&](const Node& node) {
      weight = static_cast<Weight>(
          Choice(node, std::to_array<std::string_view>({"proof", "minor", "symptom", "warning"})));
    });
    table.emplace_back("part", [&](const Node& node) {
      constexpr std::array kParts{RefKind::kHost, RefKind::kGpu, RefKind::kNic, RefKind::kDisk,
                                  RefKind::kMount};
      condition.part =
          kParts.at(Choice(node, std::to_array<std::string_view>({"host", "gpu", "nic", "disk", "mount"})));
    });
    table.emplace_back("times", [&](const Node& node) {
      condition.times = ParseInt(Scalar(node)).value_or(0);
      if (condition.times < 1) Fail(node, "expected a whole number above zero");
    });
  }

  static void MakeHarmless(Signature& row) {
    row = {.form = Signature::Form::kRoutine,
           .means = {.kind = MessageClass::kCleanUp},
           .match = row.match,
           .rule = row.rule};
  }

  void ReadStepPattern(const Node& node) {
    Signature row;
    row.rule = ReadRule(node, {{"match", Pattern(row.match, {"step", "total", "loss", "seconds", "ms"})}},
                        RuleExample::Of::kJobLog);
    if (!row.match.contains("(?P<step>")) Fail(node, "expected a `match` with the group (?P<step>...)");
    steps_.push_back(std::move(row));
  }

  void ReadAlias(const Node& node) {
    std::string known;
    const std::string name = ReadRule(node, {{"same_as", Text(known)}}, RuleExample::Of::kMetrics);
    if (FindExportedMetric(name)) Fail(node, fmt::format("{} is a built-in metric already", Excerpt(name)));
    if (!FindExportedMetric(known))
      Fail(node, "expected `same_as`, with a metric that `walkdown reference` lists");
    aliases_[name] = known;
  }

  void ReadThresholds(const Node& node) {
    GpuThresholds thresholds;
    const auto between = [this](std::optional<double>& into, double least, double most) -> Reader {
      return [this, &into, least, most](const Node& number) {
        into = ParseDouble(Scalar(number));
        if (!(into >= least && into <= most))
          Fail(number, fmt::format("expected a number from {} to {}", least, most));
      };
    };
    thresholds.rule = ReadRule(node,
                               {{"model", Text(thresholds.model)},
                                {"hot_celsius", between(thresholds.hot_celsius, 40, 130)},
                                {"hot_memory_celsius", between(thresholds.hot_memory_celsius, 40, 130)},
                                {"corrected_errors", between(thresholds.corrected_errors, 1, 1e9)}},
                               RuleExample::Of::kGpuModel);
    if (thresholds.model.empty()) Fail(node, "expected a `model`, such as H100");
    thresholds.model = Lower(thresholds.model);
    changes().thresholds.push_back(std::move(thresholds));
  }

  void ReadTurnOff(const Node& node) {
    CauseId cause;
    std::string line;
    const std::string name = ReadRule(
        node, {{"cause", [&](const Node& named) { cause = KnownCause(named); }}, {"line", Text(line)}}, {});
    if (cause.empty() == line.empty()) Fail(node, "expected either a `cause` or a `line`");
    if (!cause.empty()) {
      changes().turned_off[cause] = name;
      return;
    }
    const auto turn_off = [&](const Signatures& table, std::vector<Signature>& rows) {
      const std::vector<SignatureMatch> matches = table.FindAll(line);
      for (const SignatureMatch& match : matches) {
        Signature& row = rows.at(static_cast<std::size_t>(match.signature - &table.rows().front()));
        row.rule = name;
        MakeHarmless(row);
      }
      return !matches.empty();
    };
    const bool of_jobs = turn_off(JobSignatures(), built_in_of_jobs_);
    if (!turn_off(HostSignatures(), built_in_of_hosts_) && !of_jobs)
      Fail(node,
           "no built-in signature matches this line; give its message without the prefix, or turn off its "
           "`cause`");
  }

  std::set<std::string> names_;
  std::vector<Signature> built_in_of_jobs_ = JobSignatures().rows();
  std::vector<Signature> built_in_of_hosts_ = HostSignatures().rows();
  std::vector<Signature> of_jobs_;
  std::vector<Signature> of_hosts_;
  std::vector<Signature> steps_;
  SiteAliases aliases_;
  std::vector<RuleExample> examples_;
};

}  // namespace

Result<std::unique_ptr<SiteRules>> SiteRules::Use(const std::string& path, const FileReader& read) {
  TRY_ASSIGN(const std::string text, read(path));
  RulesReader reader(path);
  TRY(reader.Parse(text, [&](const YAML::Node& root) { reader.Read(root); }));
  Result<std::unique_ptr<SiteRules>> rules = reader.Finish();
  if (!rules) rules.error().source = path;
  return rules;
}

SiteRules::SiteRules(SiteSignatures signatures, SiteAliases aliases, Catalogue catalogue,
                     std::vector<RuleExample> examples)
    : signatures_(std::move(signatures)),
      aliases_(std::move(aliases)),
      catalogue_(std::move(catalogue)),
      examples_(std::move(examples)) {
  UseSiteSignatures(&signatures_);
  UseSiteAliases(&aliases_);
  UseSiteCatalogue(&catalogue_);
}

SiteRules::~SiteRules() {
  UseSiteSignatures(nullptr);
  UseSiteAliases(nullptr);
  UseSiteCatalogue(nullptr);
}

}  // namespace walkdown::inline site
