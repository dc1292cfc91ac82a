#pragma once

#include <map>
#include <vector>

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// The rules of a diagnosis, and their causes.
class Catalogue {
 public:
  explicit Catalogue(std::vector<Rule> rules);

  const std::vector<Rule>& rules() const { return rules_; }
  // Sorted by name.
  const std::vector<CauseSpec>& causes() const { return causes_; }
  bool Knows(const CauseId& id) const { return positions_.contains(id); }
  // A cause that no rule defines has an unknown owner, belongs to no class and drains nothing.
  const CauseSpec& operator[](const CauseId& id) const;

 private:
  std::vector<Rule> rules_;
  std::vector<CauseSpec> causes_;
  std::map<CauseId, std::size_t> positions_;
  CauseSpec unknown_;
};

const Catalogue& BuiltInCatalogue();

}  // namespace walkdown::inline diagnose
