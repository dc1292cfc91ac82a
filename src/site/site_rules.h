// One YAML file with which a site adds to the built-in rules. docs/site-rules.md has its form.
#pragma once

#include <memory>

#include "config/file_reader.h"
#include "diagnose/catalogue.h"
#include "formats/job/signature.h"
#include "model/catalogue/exported_metric.h"

namespace walkdown::inline site {

struct RuleExample {
  enum class Of : std::uint8_t { kJobLog, kHostLog, kMetrics, kGpuModel };

  std::string rule;
  Of of{};
  std::string text;
  bool must_match = true;
  std::uint32_t line = 0;
};

// While it lives, every reader and every diagnosis follows it. Make and destroy it while no other thread
// runs.
class SiteRules {
 public:
  // An error names the file and the line.
  static Result<std::unique_ptr<SiteRules>> Use(const std::string& path, const FileReader& read);

  SiteRules(SiteSignatures signatures, SiteAliases aliases, Catalogue catalogue,
            std::vector<RuleExample> examples);
  SiteRules(const SiteRules&) = delete;
  SiteRules& operator=(const SiteRules&) = delete;
  ~SiteRules();

  const std::vector<RuleExample>& examples() const { return examples_; }

 private:
  SiteSignatures signatures_;
  SiteAliases aliases_;
  Catalogue catalogue_;
  std::vector<RuleExample> examples_;
};

}  // namespace walkdown::inline site
