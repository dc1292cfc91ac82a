#include "diagnose/catalogue.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {

namespace {

const Catalogue* site_catalogue = nullptr;

}  // namespace

Catalogue::Catalogue(std::vector<Rule> rules, SiteChanges changes)
    : rules_(std::move(rules)),
      changes_(std::move(changes)),
      unknown_{.texts = {.predicate = "has a fault that this walkdown does not know",
                         .confirm = "Read the evidence.",
                         .action = "Read the evidence, or upgrade walkdown. Drain no host."}} {
  for (const Rule& rule : rules_) std::ranges::copy(rule.causes, std::back_inserter(causes_));
  std::ranges::stable_sort(causes_, {}, &CauseSpec::id);
  for (std::size_t i = 0; i < causes_.size(); ++i) positions_.emplace(causes_[i].id, i);
}

const CauseSpec& Catalogue::operator[](const CauseId& id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? unknown_ : causes_[found->second];
}

const GpuThresholds& Catalogue::ThresholdsOf(std::string_view model) const {
  static const GpuThresholds kNoneSet;
  const auto found = std::ranges::find_if(
      changes_.thresholds, [&](const GpuThresholds& one) { return Lower(model).contains(one.model); });
  return found == changes_.thresholds.end() ? kNoneSet : *found;
}

void UseSiteCatalogue(const Catalogue* catalogue) { site_catalogue = catalogue; }

const Catalogue& CatalogueInUse() { return site_catalogue == nullptr ? BuiltInCatalogue() : *site_catalogue; }

const Catalogue& BuiltInCatalogue() {
  static const Catalogue kBuiltIn = [] {
    std::vector<Rule> rules;
    for (const auto make : kRules) rules.push_back(make());
    return Catalogue(std::move(rules));
  }();
  return kBuiltIn;
}

Result<void> CheckCauseName(std::string_view name, std::initializer_list<std::string_view> others) {
  std::vector<std::string> names(others.begin(), others.end());
  for (const CauseSpec& spec : CatalogueInUse().causes()) names.emplace_back(spec.id.name());
  if (std::ranges::count(names, name) > 0) return {};
  const std::optional<std::string> meant = ClosestMatch(name, names);
  return Failure(ErrorKind::kUsage,
                 "unknown cause \"" + Excerpt(name) + "\"; " +
                     (meant ? "did you mean " + *meant + "?" : "`walkdown reference` lists them"));
}

}  // namespace walkdown::inline diagnose
