#include "config/cardinality_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace walkdown::inline config {
namespace {

// Prometheus takes a series for ended after five minutes without a sample.
constexpr Duration kLongestExportInterval = 4min;

class CardinalityReader {
 public:
  CardinalityReader(YamlFields& yaml, Cardinality& into) : yaml_(yaml), into_(into) {}

  void Read(const YAML::Node& node) {
    const auto done = [](const YAML::Node&) {};
    // The other keys replace the preset's, wherever they stand.
    if (node.IsMap()) ReadPreset(node["preset"], node["gpus"]);
    yaml_.ReadMap(
        node, {{"preset", done, "`none` (the default), `30s`, `60s` or `60s-pruned`"},
               {"gpus", done, "The fleet's size, which chooses the preset"},
               {"interval", [this](const YAML::Node& value) { ReadInterval(value); },
                "One sample of each series goes out in this time, from `1s` to `4m`"},
               {"drop", LabelNames(into_.drop), "Labels to drop"},
               {"info", LabelNames(into_.info), "Labels to move to an info series"},
               {"allow", Entries(into_.allow, [this](auto& patterns) { return yaml_.Texts(patterns); }),
                "For each label, patterns of the values to keep, such as `{branch: [main, \"release/*\"]}`. "
                "Other values become `other`"},
               {"hash", Entries(into_.hash, [this](auto& buckets) { return yaml_.Amount(buckets); }),
                "For each label, the number of values to hash it into, such as `{commit: 1024}`"},
               {"keep", [this](const YAML::Node& value) { ReadSummaries(value); },
                "For each metric, what an interval keeps: `mean`, `max`, `min`, `last`, `bits` or `counter`"},
               {"budget", yaml_.Amount(into_.budget), "The most series that this one process exports"}});
  }

 private:
  void ReadPreset(const YAML::Node& preset, const YAML::Node& gpus) {
    if (preset && gpus) {
      yaml_.Fail(gpus, "give preset or gpus, which chooses one");
    } else if (gpus) {
      std::uint64_t count = 0;
      yaml_.Amount(count)(gpus);
      into_ = PresetFor(count).settings;
    } else if (preset) {
      std::vector<std::string_view> names;
      for (const CardinalityPreset& one : CardinalityPresets()) names.push_back(one.name);
      into_ = CardinalityPresets()[yaml_.Choice(preset, names)].settings;
    }
  }

  void ReadInterval(const YAML::Node& node) {
    yaml_.Length(into_.interval)(node);
    if (into_.interval < 1s || into_.interval > kLongestExportInterval)
      yaml_.Fail(node, "expected a length from 1s to 4m");
  }

  // A label that is named here loses the rule that the preset gave it.
  std::string Claim(const YAML::Node& node) {
    const std::string label = yaml_.Scalar(node);
    if (IsFixedLabel(label))
      yaml_.Fail(node, fmt::format("series that differ in {} cannot be merged", label));
    if (!claimed_.insert(label).second)
      yaml_.Fail(node, fmt::format("{} has a rule already", Excerpt(label)));
    std::erase(into_.drop, label);
    std::erase(into_.info, label);
    into_.allow.erase(label);
    into_.hash.erase(label);
    return label;
  }

  YamlFields::Reader LabelNames(std::vector<std::string>& into) {
    return [this, &into](const YAML::Node& node) {
      into.clear();
      yaml_.Each([&](const YAML::Node& item) { into.push_back(Claim(item)); })(node);
    };
  }

  YamlFields::Reader Entries(auto& into, auto reader_of) {
    return [this, &into, reader_of](const YAML::Node& node) {
      into.clear();
      if (!node.IsMap()) {
        yaml_.Fail(node, "expected lines of 'label: value'");
        return;
      }
      for (const auto& entry : node) reader_of(into[Claim(entry.first)])(entry.second);
    };
  }

  void ReadSummaries(const YAML::Node& node) {
    std::map<std::string, std::string> words;
    yaml_.Pairs(words)(node);
    for (const auto& [metric, word] : words)
      into_.keep[metric] = static_cast<Summary>(yaml_.Choice(node[metric], kSummaryNames));
  }

  YamlFields& yaml_;
  Cardinality& into_;
  std::set<std::string> claimed_;
};

}  // namespace

YamlFields::Reader CardinalityFields(YamlFields& yaml, Cardinality& into) {
  return [&yaml, &into](const YAML::Node& node) { CardinalityReader(yaml, into).Read(node); };
}

Result<Cardinality> ReadCardinality(const std::string& path, const FileReader& read) {
  TRY_ASSIGN(const std::string text, read(path));
  YamlFields yaml(path);
  Cardinality settings;
  TRY(yaml.Parse(text, [&](const YAML::Node& file) {
    if (file.IsMap() && file["cardinality"]) {
      CardinalityFields(yaml, settings)(file["cardinality"]);
    } else {
      yaml.Fail(file, "expected the key cardinality");
    }
  }));
  return settings;
}

}  // namespace walkdown::inline config
