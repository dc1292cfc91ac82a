#include "sources/case.h"

#include <algorithm>

#include "formats/fabric/ipfix.h"
#include "resolve/resolver.h"

namespace walkdown::inline sources {

Result<Evidence> ResolveCase(Case read) {
  const Question& question = read.question;
  ResolveOptions options{.job = question.job,
                         .attempt = question.attempt,
                         .host = question.host,
                         .focus = question.focus,
                         .asked = question.asked,
                         .today = question.today};
  if (!question.timezone.empty()) {
    const Result<TimeZone> zone = TimeZone::Named(question.timezone);
    if (!zone) return Failure(ErrorKind::kUsage, zone.error().message, "--timezone");
    options.zone = *zone;
  }
  DecodeFlowExports(read.sources);
  Result<Evidence> evidence = ResolveSources(std::move(read.sources), options);
  if (evidence) std::ranges::copy(question.notes, std::back_inserter(evidence->notes));
  return evidence;
}

}  // namespace walkdown::inline sources
