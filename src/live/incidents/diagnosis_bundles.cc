#include "live/incidents/diagnosis_bundles.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/stream/stream.h"
#include "sources/bundle.h"

namespace walkdown::inline live {
namespace {

// Each is ranked by its time, and has its size as its body.
constexpr const char* kDiagnosisKind = "diagnosis";

std::string PathOfDiagnosis(const std::string& name) { return fmt::format("diagnoses/{}.tar.gz", name); }

}  // namespace

void SourceCopies::Add(const Observations& source) {
  const SourceReport& report = source.report;
  Observations named{.report = {report.path,
                                report.formats,
                                report.status,
                                report.problems,
                                report.queried,
                                {},
                                report.is_text,
                                report.cut_short}};
  named.location = source.location;
  AppendSource(source, copies_.emplace_back(std::move(named), EncodeBatch()).second);
}

Result<std::string> SourceCopies::Pack(const Question& question, Time now) const {
  BundleWriter bundle("walkdown-bundle.tar.gz", now);
  for (const auto& [named, bytes] : copies_) bundle.Add(named, bytes, false);
  return bundle.Finish(question);
}

std::string NewBundleName(Time now) { return FormatTime("%Y%m%d-%H%M%S-", now) + RandomName(4); }

Result<void> KeepDiagnosisBundle(Stores& stores, const std::string& name, std::string_view bytes, Time now) {
  TRY(stores.Room());
  // Listed first, so that no file is left that nothing would delete.
  TRY(stores.state.Put({.kind = kDiagnosisKind,
                        .key = name,
                        .rank = now.time_since_epoch().count(),
                        .body = std::to_string(bytes.size())}));
  return stores.PutFile(PathOfDiagnosis(name), bytes, now);
}

Result<std::optional<std::string>> ReadDiagnosisBundle(Stores& stores, const std::string& name) {
  TRY_ASSIGN(const std::optional<Document> listed, stores.state.Get(kDiagnosisKind, name));
  if (!listed) return std::nullopt;
  Result<std::string> bytes = stores.ReadFile(PathOfDiagnosis(name));
  if (!bytes && bytes.error().kind == ErrorKind::kNotFound) return std::nullopt;
  TRY(bytes);
  return std::move(*bytes);
}

Result<void> AgeDiagnosisBundles(Stores& stores, Time before, std::uint64_t most_bytes) {
  TRY_ASSIGN(const std::vector<Document> bundles, stores.state.List({.kind = kDiagnosisKind}));
  std::uint64_t bytes = 0;
  for (const Document& bundle : bundles) {
    bytes += static_cast<std::uint64_t>(ParseInt64(bundle.body).value_or(0));
    if (bytes <= most_bytes && Time(Duration(bundle.rank)) >= before) continue;
    TRY(stores.DeleteFile(PathOfDiagnosis(bundle.key)));
    TRY(stores.state.Put({.kind = kDiagnosisKind, .key = bundle.key}));
  }
  return {};
}

}  // namespace walkdown::inline live
