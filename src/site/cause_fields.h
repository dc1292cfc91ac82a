#pragma once

#include <yaml-cpp/yaml.h>

#include "config/yaml_fields.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline site {

// Reads a site's own causes, and its changes to the built-in ones.
class CauseFields : public YamlFields {
 public:
  using YamlFields::YamlFields;

  // Returns its name.
  std::string ReadCause(const YAML::Node& node);
  CauseId KnownCause(const YAML::Node& node);
  bool IsSiteCause(const CauseId& id) const { return own_.contains(id); }
  void NoteSignature(const CauseId& id, bool of_host);
  void CheckEachCauseIsUsed();

  SiteChanges& changes() { return changes_; }
  Catalogue TakeCatalogue();

 private:
  struct OwnCause {
    CauseSpec spec;
    YAML::Node place;
    bool used = false;
  };

  CauseSpec& SpecOf(const YAML::Node& node);

  std::vector<Rule> rules_ = BuiltInCatalogue().rules();
  std::map<CauseId, OwnCause> own_;
  SiteChanges changes_;
};

}  // namespace walkdown::inline site
