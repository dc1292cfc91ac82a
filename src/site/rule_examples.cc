#include "site/rule_examples.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/byte_stream.h"
#include "formats/read_source.h"

namespace walkdown::inline site {
namespace {

std::vector<std::string> RulesThatRead(const std::string& text) {
  const std::string lines = text + "\n";
  ByteStream stream = ByteStream::Of(lines);
  std::vector<std::string> names;
  for (const RuleUse& rule : ReadSource("example", stream).report.rules) names.push_back(rule.name);
  return names;
}

std::vector<std::string> RulesThatMatch(const RuleExample& example) {
  if (example.of == RuleExample::Of::kGpuModel) {
    const std::string& rule = CatalogueInUse().ThresholdsOf(example.text).rule;
    return rule.empty() ? std::vector<std::string>() : std::vector{rule};
  }
  std::vector<std::string> names = RulesThatRead(example.text);
  // A kernel's message may be given without the prefix by which its log is recognised.
  if (names.empty() && example.of == RuleExample::Of::kHostLog)
    return RulesThatRead("[  100.000000] " + example.text);
  return names;
}

}  // namespace

std::string WhyExampleFails(const RuleExample& example) {
  const std::vector<std::string> names = RulesThatMatch(example);
  if ((std::ranges::count(names, example.rule) > 0) == example.must_match) return {};
  if (!example.must_match) return fmt::format("{} matches this counter-example", example.rule);
  if (!names.empty()) return fmt::format("{} takes this example before {} can", names.front(), example.rule);
  return fmt::format("{} does not match this example", example.rule);
}

}  // namespace walkdown::inline site
