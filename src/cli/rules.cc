#include "cli/rules.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/text.h"
#include "report/json_values.h"
#include "report/page.h"
#include "site/rule_examples.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

constexpr const char* kUsualRules = "/etc/walkdown/rules.yaml";

}  // namespace

std::string PathOfSiteRules(const std::string& flag) {
  if (!flag.empty()) return flag;
  if (const char* const named = std::getenv("WALKDOWN_RULES")) return named;
  std::error_code ignored;
  return std::filesystem::exists(kUsualRules, ignored) ? kUsualRules : "";
}

ExitStatus RunRulesTest(const std::string& path, bool json, const Console& console) {
  if (path.empty())
    return console.Fail({.message = fmt::format("give the file of rules; there is no {}", kUsualRules)});
  const Result<std::unique_ptr<SiteRules>> rules = SiteRules::Use(path, ReadSmallFile);
  if (!rules) return console.Fail(rules.error());
  const std::vector<RuleExample>& examples = (*rules)->examples();
  Page page(console.colour);
  Json failures = Json::array();
  for (const RuleExample& example : examples) {
    const std::string why = WhyExampleFails(example);
    if (why.empty()) continue;
    page.Line(ToString(Error{.source = path, .line = example.line, .message = why}), Tone::kBad);
    failures.push_back(
        {{"rule", example.rule}, {"line", example.line}, {"example", example.text}, {"why", why}});
  }
  page.Line(
      fmt::format("{} of {} passed.", examples.size() - failures.size(), Count(examples.size(), "example")));
  return console.Answer(json ? Dump({{"schema", "walkdown.rules-test/1"},
                                     {"file", path},
                                     {"examples", examples.size()},
                                     {"failures", failures}})
                             : page.text(),
                        failures.empty() ? ExitStatus::kOk : ExitStatus::kFault);
}

}  // namespace walkdown::inline cli
