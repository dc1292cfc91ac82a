#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/observations/observations.h"
#include "sources/archive_writer.h"
#include "sources/case.h"

// A bundle holds what was read of every source, redacted, and last a manifest with their names and the
// question asked of them. A source that was not read has only its name there.
namespace walkdown::inline sources {

class BundleWriter {
 public:
  BundleWriter(std::string_view file_name, Time now) : archive_(file_name, now) {}

  void Add(const Observations& source, std::string_view bytes, bool of_baseline);
  Result<std::string> Finish(const Question& question);

 private:
  struct Entry {
    std::string member;  // Empty when it was not read.
    std::string location;
    SourceReport report;
    bool of_baseline = false;
  };

  ArchiveWriter archive_;
  std::vector<Entry> entries_;
  std::set<std::string> members_;
};

// Gives the members of any bundle among the sources their own names back, and asks its question where `read`
// leaves it open. Returns the sources of the bundle's baseline.
Result<std::vector<Observations>> OpenBundles(Case& read);

}  // namespace walkdown::inline sources
