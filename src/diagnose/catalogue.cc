#include "diagnose/catalogue.h"

#include <algorithm>

#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {

Catalogue::Catalogue(std::vector<Rule> rules)
    : rules_(std::move(rules)),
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

const Catalogue& BuiltInCatalogue() {
  static const Catalogue kBuiltIn = [] {
    std::vector<Rule> rules;
    for (const auto make : kRules) rules.push_back(make());
    return Catalogue(std::move(rules));
  }();
  return kBuiltIn;
}

}  // namespace walkdown::inline diagnose
