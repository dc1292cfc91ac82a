#include "server/routes/span_json.h"

namespace walkdown::inline server {

Json ProvenanceJson(const Provenance& from) {
  return {
      {"host", TextOrNull(from.host)}, {"job", TextOrNull(from.job)}, {"ci_run", TextOrNull(from.ci_run)}};
}

Json SpanJson(const Span& span) {
  Json json{{"trace", span.trace_id},
            {"span", span.span_id},
            {"parent", TextOrNull(span.parent_id)},
            {"name", span.name},
            {"start", FormatTime("%Y-%m-%dT%H:%M:%E6SZ", span.time.from)},
            {"seconds", Seconds(span.time.Length())},
            {"failed", span.failed},
            {"attributes", Json::object()}};
  json.update(ProvenanceJson(span.from));
  const Labels attributes = LabelsOf(span.attributes).value_or(Labels{});
  for (const auto& [name, value] : attributes.pairs) json["attributes"][std::string(name)] = value;
  return json;
}

}  // namespace walkdown::inline server
