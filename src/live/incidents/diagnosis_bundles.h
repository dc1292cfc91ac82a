#pragma once

#include <optional>
#include <string>
#include <vector>

#include "live/stores.h"
#include "sources/case.h"

// What a diagnosis read, exactly. Reading the stores again would give late data too, and other samples of
// what is thinned.
namespace walkdown::inline live {

// Holds sources as bytes, since most diagnoses change no verdict and are never packed.
class SourceCopies {
 public:
  void Add(const Observations& source);
  Result<std::string> Pack(const Question& question, Time now) const;

 private:
  std::vector<std::pair<Observations, std::string>> copies_;  // Of each, only its name and report.
};

std::string NewBundleName(Time now);
Result<void> KeepDiagnosisBundle(Stores& stores, const std::string& name, std::string_view bytes, Time now);
// Empty when it was not stored, or has been dropped.
Result<std::optional<std::string>> ReadDiagnosisBundle(Stores& stores, const std::string& name);
// Drops those from before the time, and the oldest of the rest until they fit the size.
Result<void> AgeDiagnosisBundles(Stores& stores, Time before, std::uint64_t most_bytes);

}  // namespace walkdown::inline live
