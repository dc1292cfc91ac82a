#include "wire/otlp_redact.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_writer.hpp>

#include "base/redact.h"
#include "formats/stream/protobuf.h"

namespace walkdown::inline wire {
namespace {

enum class TracePart : std::uint8_t {
  kRequest,
  kGroup,
  kResource,
  kScope,
  kSpan,
  kEvent,
  kStatus,
  kAttribute,
  kValue,
  kArray,
  kMap,
  kKey,
  kText,
};

struct TraceField {
  TracePart of;
  std::uint32_t tag;
  TracePart holds;
};

// The ways through OTLP's schema that end in a user's text.
const TraceField* FindTraceField(TracePart of, std::uint32_t tag) {
  using enum TracePart;
  static constexpr auto kTraceFields = std::to_array<TraceField>({
      {kRequest, 1, kGroup},
      {kGroup, 1, kResource},
      {kGroup, 2, kScope},
      {kResource, 1, kAttribute},
      {kScope, 2, kSpan},
      {kSpan, 5, kText},
      {kSpan, 9, kAttribute},
      {kSpan, 11, kEvent},
      {kSpan, 15, kStatus},
      {kEvent, 3, kAttribute},
      {kStatus, 2, kText},
      {kAttribute, 1, kKey},
      {kAttribute, 2, kValue},
      {kValue, 1, kText},
      {kValue, 5, kArray},
      {kValue, 6, kMap},
      {kArray, 1, kValue},
      {kMap, 1, kAttribute},
  });
  const auto* const found = std::ranges::find_if(
      kTraceFields, [&](const TraceField& field) { return field.of == of && field.tag == tag; });
  return found == kTraceFields.end() ? nullptr : found;
}

// `key` is that of the attribute that the message is in.
std::string RedactedPart(protozero::pbf_reader in, TracePart part, std::string_view key, int depth) {
  // Deeper values are left out, and with them a stack that an input could fill.
  constexpr int kDeepestPart = 48;
  std::string out;
  for (protozero::data_view rest = in.data(); depth < kDeepestPart && in.next(); rest = in.data()) {
    const TraceField* const field = FindTraceField(part, in.tag());
    if (field == nullptr || in.wire_type() != protozero::pbf_wire_type::length_delimited) {
      in.skip();
      out.append(rest.data(), rest.size() - in.length());
    } else if (field->holds == TracePart::kKey) {
      key = TakeBytes(in);
      protozero::pbf_writer(out).add_string(field->tag, std::string(key));
    } else {
      const std::string held = field->holds == TracePart::kText
                                   ? RedactValue(key, TakeBytes(in))
                                   : RedactedPart(TakeMessage(in), field->holds, key, depth + 1);
      protozero::pbf_writer(out).add_string(field->tag, held);
    }
  }
  return out;
}

}  // namespace

std::string RedactedTraces(protozero::pbf_reader request) {
  return RedactedPart(request, TracePart::kRequest, "", 0);
}

}  // namespace walkdown::inline wire
