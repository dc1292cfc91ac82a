#include <protozero/pbf_writer.hpp>

#include "formats/stream/fields.h"

/// @formats The observation stream
/// A batch is the line `walkdown.observations/2` and one protobuf message, whose schema is
/// `src/formats/stream/fields.h`. It has an agent, its boot id, a sequence number, and observations of any
/// kind. The boot id is new at each start of the agent. `explain` reads a batch as a file.
///
/// An agent sends its batches in order. One whose number is not above the last for that agent and boot is
/// acknowledged and dropped. After a restart, the server takes a repeated batch of samples again, and still
/// keeps each sample once. The answer may be `walkdown.receipt/1`, which asks for every sample.
///
/// A server skips fields that it does not know. It also skips and counts a record with an unknown kind, part,
/// event or signal, and lists its source as partly read. It reads version 1, whose events of a job become
/// messages, and refuses a later version.

namespace walkdown::inline formats {
namespace {

using protozero::pbf_writer;

template <typename Struct>
void PutFields(pbf_writer& out, const Struct& value);

template <typename T>
void Put(pbf_writer& out, std::uint32_t tag, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    out.add_sint64(tag, static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<T, double>) {
    out.add_double(tag, value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    out.add_string(tag, value);
  } else if constexpr (std::is_same_v<T, CauseId>) {
    out.add_string(tag, std::string(value.name()));
  } else if constexpr (kIsA<T, std::variant>) {
    pbf_writer message(out, tag);
    std::visit([&](const auto& held) { Put(message, static_cast<std::uint32_t>(value.index()), held); },
               value);
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return;
  } else if constexpr (std::is_same_v<T, Duration>) {
    out.add_sint64(tag, value.count());
  } else if constexpr (std::is_same_v<T, Time>) {
    Put(out, tag, value.time_since_epoch());
  } else if constexpr (std::is_same_v<T, std::vector<double>>) {
    out.add_packed_double(tag, value.begin(), value.end());
  } else if constexpr (std::is_same_v<T, std::vector<Time>>) {
    protozero::packed_field_sint64 gaps(out, tag);
    Time previous;
    for (const Time time : value) gaps.add_element((time - std::exchange(previous, time)).count());
  } else if constexpr (std::is_same_v<T, std::vector<std::vector<LabelRequirement>>>) {
    for (const auto& term : value) {
      pbf_writer message(out, tag);
      PutFields(message, term);
    }
  } else if constexpr (kIsA<T, std::optional>) {
    if (value) Put(out, tag, *value);
  } else if constexpr (kIsA<T, std::vector> || kIsA<T, std::map>) {
    for (const auto& item : value) Put(out, tag, item);
  } else {
    pbf_writer message(out, tag);
    PutFields(message, value);
  }
}

template <typename Struct>
void PutFields(pbf_writer& out, const Struct& value) {
  VisitFields(value, [&](std::uint32_t tag, const auto& field) { Put(out, tag, field); });
}

}  // namespace

std::string EncodeBatch(const StreamBatch& batch) {
  std::string bytes = "walkdown.observations/2\n";
  pbf_writer out(bytes);
  PutFields(out, batch);
  return bytes;
}

void AppendSource(const Observations& source, std::string& batch) {
  constexpr std::uint32_t kSources = 4;
  pbf_writer out(batch);
  Put(out, kSources, source);
}

}  // namespace walkdown::inline formats
