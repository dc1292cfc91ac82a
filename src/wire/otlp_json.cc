// OTLP's JSON is its protobuf with named fields, so it is rewritten as that and read by the same code.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>

#include "base/text.h"
#include "formats/tree.h"
#include "wire/otlp.h"

namespace walkdown::inline wire {
namespace {

enum class Type : std::uint8_t { kMessage, kText, kId, kVarint, kFixed, kDouble };

struct Field {
  std::string_view message;
  std::string_view name;
  std::uint32_t tag;
  Type type;
  std::string_view of;  // The message that it holds.
};

using enum Type;

// clang-format off
constexpr auto kFields = std::to_array<Field>({
    {"Metrics", "resourceMetrics", 1, kMessage, "Group"}, {"Logs", "resourceLogs", 1, kMessage, "Group"},
    {"Traces", "resourceSpans", 1, kMessage, "Group"},
    {"Group", "resource", 1, kMessage, "Resource"}, {"Group", "scopeMetrics", 2, kMessage, "Scope"},
    {"Group", "scopeLogs", 2, kMessage, "Scope"}, {"Group", "scopeSpans", 2, kMessage, "Scope"},
    {"Resource", "attributes", 1, kMessage, "KeyValue"},
    {"Scope", "metrics", 2, kMessage, "Metric"}, {"Scope", "logRecords", 2, kMessage, "Log"},
    {"Scope", "spans", 2, kMessage, "Span"}, {"Scope", "scope", 1, kMessage, "Library"},
    {"Library", "name", 1, kText}, {"Library", "version", 2, kText},
    {"KeyValue", "key", 1, kText}, {"KeyValue", "value", 2, kMessage, "Value"},
    {"Value", "stringValue", 1, kText}, {"Value", "boolValue", 2, kVarint}, {"Value", "intValue", 3, kVarint},
    {"Value", "doubleValue", 4, kDouble}, {"Value", "arrayValue", 5, kMessage, "Array"},
    {"Value", "kvlistValue", 6, kMessage, "Map"},
    {"Array", "values", 1, kMessage, "Value"}, {"Map", "values", 1, kMessage, "KeyValue"},
    {"Metric", "name", 1, kText}, {"Metric", "unit", 3, kText}, {"Metric", "gauge", 5, kMessage, "Sum"},
    {"Metric", "sum", 7, kMessage, "Sum"}, {"Metric", "histogram", 9, kMessage, "Histogram"},
    // Only a count and a sum are read, which all three kinds of distribution have.
    {"Metric", "exponentialHistogram", 9, kMessage, "Histogram"}, {"Metric", "summary", 9, kMessage, "Histogram"},
    {"Sum", "dataPoints", 1, kMessage, "Number"}, {"Sum", "aggregationTemporality", 2, kVarint},
    {"Histogram", "dataPoints", 1, kMessage, "Distribution"}, {"Histogram", "aggregationTemporality", 2, kVarint},
    {"Number", "timeUnixNano", 3, kFixed}, {"Number", "asDouble", 4, kDouble}, {"Number", "asInt", 6, kFixed},
    {"Number", "attributes", 7, kMessage, "KeyValue"}, {"Number", "flags", 8, kVarint},
    {"Distribution", "timeUnixNano", 3, kFixed}, {"Distribution", "count", 4, kFixed},
    {"Distribution", "sum", 5, kDouble}, {"Distribution", "attributes", 9, kMessage, "KeyValue"},
    {"Distribution", "flags", 10, kVarint},
    {"Log", "timeUnixNano", 1, kFixed}, {"Log", "body", 5, kMessage, "Value"},
    {"Log", "attributes", 6, kMessage, "KeyValue"}, {"Log", "observedTimeUnixNano", 11, kFixed},
    {"Span", "traceId", 1, kId}, {"Span", "spanId", 2, kId}, {"Span", "parentSpanId", 4, kId},
    {"Span", "name", 5, kText}, {"Span", "kind", 6, kVarint}, {"Span", "startTimeUnixNano", 7, kFixed},
    {"Span", "endTimeUnixNano", 8, kFixed}, {"Span", "attributes", 9, kMessage, "KeyValue"},
    {"Span", "events", 11, kMessage, "Event"}, {"Span", "links", 13, kMessage, "Link"},
    {"Span", "status", 15, kMessage, "Status"},
    {"Event", "timeUnixNano", 1, kFixed}, {"Event", "name", 2, kText}, {"Event", "attributes", 3, kMessage, "KeyValue"},
    {"Link", "traceId", 1, kId}, {"Link", "spanId", 2, kId}, {"Link", "attributes", 4, kMessage, "KeyValue"},
    {"Status", "message", 2, kText}, {"Status", "code", 3, kVarint},
});
// clang-format on

std::optional<std::string> FromHexadecimal(std::string_view text) {
  std::string bytes;
  for (; text.size() >= 2; text.remove_prefix(2)) {
    const std::optional<std::uint64_t> byte = ParseHex(text.substr(0, 2));
    if (!byte) break;
    bytes.push_back(static_cast<char>(*byte));
  }
  return text.empty() ? std::optional(bytes) : std::nullopt;
}

// False when the value is not of the field's type.
bool PutScalar(const Field& field, Value value, protozero::pbf_writer& out) {
  if (field.type == kText) {
    out.add_string(field.tag, value.Text());
    return value.Is(TreeNode::Type::kText);
  }
  if (field.type == kId) {
    const std::optional<std::string> id = FromHexadecimal(value.Text());
    out.add_bytes(field.tag, id.value_or(""));
    return id.has_value();
  }
  if (field.type == kDouble) {
    const std::optional<double> number =
        value.Is(TreeNode::Type::kText) ? ParseDouble(value.Text()) : value.Number();
    out.add_double(field.tag, number.value_or(0));
    return number.has_value();
  }
  const std::optional<std::int64_t> integer = value.Integer();
  field.type == kFixed ? out.add_sfixed64(field.tag, integer.value_or(0))
                       : out.add_int64(field.tag, integer.value_or(0));
  return integer.has_value();
}

Result<void> Rewrite(std::string_view message, Value object, protozero::pbf_writer& out) {
  const auto wrong = [](std::string_view name, Value found) {
    return Failure(ErrorKind::kMalformed,
                   fmt::format(R"({} has the wrong type: "{}")", name, Excerpt(found.Text())));
  };
  if (!object.Is(TreeNode::Type::kMap)) return wrong(message, object);
  for (const auto& member : object.Members()) {
    const auto* const field = std::ranges::find_if(
        kFields, [&](const Field& f) { return f.name == member.first && f.message == message; });
    if (field == kFields.end() || !member.second) continue;
    if (field->type != kMessage) {
      if (!PutScalar(*field, member.second, out)) return wrong(field->name, member.second);
      continue;
    }
    for (const Value item : member.second.Items()) {
      protozero::pbf_writer inner(out, field->tag);
      TRY(Rewrite(field->of, item, inner));
    }
  }
  return {};
}

}  // namespace

Result<std::string> OtlpFromJson(OtlpSignal signal, const std::string& json) {
  constexpr auto kRequests = std::to_array<std::string_view>({"Metrics", "Logs", "Traces"});
  TRY_ASSIGN(const Tree tree, ParseJson(json));
  std::string bytes;
  protozero::pbf_writer out(bytes);
  TRY(Rewrite(kRequests.at(static_cast<std::size_t>(signal)), tree.Root(), out));
  return bytes;
}

}  // namespace walkdown::inline wire
