#pragma once

#include <map>
#include <vector>

#include "base/result.h"
#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// A site's thresholds for the GPUs of one model. Each that is unset stays as it is built in.
struct GpuThresholds {
  std::string rule;
  std::string model;  // A part of the model's name, in lower case.
  std::optional<double> hot_celsius;
  std::optional<double> hot_memory_celsius;
  std::optional<double> corrected_errors;
};

struct SiteAdvice {
  std::string rule;
  std::string text;  // Its action and its runbook. It may be empty.
};

// How a site changes the built-in rules.
struct SiteChanges {
  std::vector<GpuThresholds> thresholds;
  std::map<CauseId, SiteAdvice> advice;
  std::map<CauseId, std::string> turned_off;  // With the name of the rule that says so.
};

// The rules of a diagnosis, and their causes.
class Catalogue {
 public:
  explicit Catalogue(std::vector<Rule> rules, SiteChanges changes = {});

  const std::vector<Rule>& rules() const { return rules_; }
  // Sorted by name.
  const std::vector<CauseSpec>& causes() const { return causes_; }
  bool Knows(const CauseId& id) const { return positions_.contains(id); }
  // A cause that no rule defines has an unknown owner, belongs to no class and drains nothing.
  const CauseSpec& operator[](const CauseId& id) const;
  const SiteChanges& changes() const { return changes_; }
  // The first that fit the model. With none, nothing is set.
  const GpuThresholds& ThresholdsOf(std::string_view model) const;

 private:
  std::vector<Rule> rules_;
  SiteChanges changes_;
  std::vector<CauseSpec> causes_;
  std::map<CauseId, std::size_t> positions_;
  CauseSpec unknown_;
};

const Catalogue& BuiltInCatalogue();
// Null for none. Only while no other thread runs.
void UseSiteCatalogue(const Catalogue* catalogue);
// The site's, or else the built-in one.
const Catalogue& CatalogueInUse();

// Fails, with what was probably meant, unless that catalogue has the cause or it is one of `others`.
Result<void> CheckCauseName(std::string_view name, std::initializer_list<std::string_view> others = {});

}  // namespace walkdown::inline diagnose
