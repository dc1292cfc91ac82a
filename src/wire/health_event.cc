#include "wire/health_event.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include "base/text.h"
#include "formats/stream/protobuf.h"
#include "formats/tree.h"

namespace walkdown::inline wire {
namespace {

constexpr std::int64_t kStoreOnly = 2;

std::string ActionNumbered(std::int64_t number) {
  const std::map<std::int64_t, std::string> names{
      {0, "NONE"},        {2, "COMPONENT_RESET"}, {5, "CONTACT_SUPPORT"}, {6, "RUN_FIELDDIAG"},
      {15, "RESTART_VM"}, {24, "RESTART_BM"},     {25, "REPLACE_VM"},     {26, "RUN_DCGMEUD"}};
  return names.contains(number) ? names.at(number) : "UNKNOWN";
}

std::int64_t TakeVarint(protozero::pbf_reader& in) {
  return As(in, protozero::pbf_wire_type::varint).get_int64();
}

// The first two fields of a message.
template <typename T>
std::pair<T, T> TakePair(protozero::pbf_reader& outer, const auto& take) {
  std::pair<T, T> pair;
  for (protozero::pbf_reader in = TakeMessage(outer); in.next();) {
    if (in.tag() > 2) {
      in.skip();
    } else {
      T& into = in.tag() == 1 ? pair.first : pair.second;
      into = take(in);
    }
  }
  return pair;
}

Time TimeOf(std::pair<std::int64_t, std::int64_t> seconds_and_nanos) {
  return FromUnixSeconds(static_cast<double>(seconds_and_nanos.first) +
                         static_cast<double>(seconds_and_nanos.second) / 1e9);
}

HealthEvent TakeEvent(protozero::pbf_reader in) {
  HealthEvent event;
  while (in.next()) {
    switch (in.tag()) {
      case 2: event.agent = TakeBytes(in); break;
      case 3: event.component = TakeBytes(in); break;
      case 4: event.check = TakeBytes(in); break;
      case 5: event.fatal = TakeVarint(in) != 0; break;
      case 6: event.healthy = TakeVarint(in) != 0; break;
      case 7: event.message = TakeBytes(in); break;
      case 8: event.action = ActionNumbered(TakeVarint(in)); break;
      case 9: event.codes.emplace_back(TakeBytes(in)); break;
      case 10: event.entities.push_back(TakePair<std::string>(in, TakeBytes)); break;
      case 12: event.generated = TimeOf(TakePair<std::int64_t>(in, TakeVarint)); break;
      case 13: event.node = TakeBytes(in); break;
      case 14: event.skip_quarantine = TakePair<std::int64_t>(in, TakeVarint).second != 0; break;
      case 15: event.skip_drain = TakePair<std::int64_t>(in, TakeVarint).second != 0; break;
      case 16: event.store_only = TakeVarint(in) == kStoreOnly; break;
      default: in.skip();
    }
  }
  return event;
}

// Go's encoding/json writes a timestamp's two fields.
std::optional<Time> TimeIn(Value stamp) {
  if (const std::optional<std::int64_t> seconds = stamp["seconds"].Integer())
    return TimeOf({*seconds, stamp["nanos"].Integer().value_or(0)});
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, stamp.Text(), &time, nullptr)) return std::nullopt;
  return TimeOf({absl::ToUnixSeconds(time), absl::ToUnixMicros(time) % 1'000'000 * 1000});
}

HealthEvent EventIn(Value json) {
  HealthEvent event{.agent = json["agent"].Text(),
                    .component = json["componentClass"].Text(),
                    .check = json["checkName"].Text(),
                    .fatal = json["isFatal"].Integer() == 1,
                    .healthy = json["isHealthy"].Integer() == 1,
                    .message = json["message"].Text(),
                    .generated = TimeIn(json["generatedTimestamp"]),
                    .node = json["nodeName"].Text(),
                    .skip_quarantine = json["quarantineOverrides"]["skip"].Integer() == 1,
                    .skip_drain = json["drainOverrides"]["skip"].Integer() == 1,
                    .store_only = json["processingStrategy"].Integer() == kStoreOnly ||
                                  json["processingStrategy"].Text() == "STORE_ONLY"};
  if (const Value action = json["recommendedAction"])
    event.action = action.Integer() ? ActionNumbered(*action.Integer()) : action.Text();
  for (const Value code : json["errorCode"].Items()) event.codes.push_back(code.Text());
  for (const Value entity : json["entitiesImpacted"].Items())
    event.entities.emplace_back(entity["entityType"].Text(), entity["entityValue"].Text());
  return event;
}

}  // namespace

Result<std::vector<HealthEvent>> DecodeHealthEvents(std::string_view protobuf) {
  std::vector<HealthEvent> events;
  TRY(ReadProtobuf(protobuf, [&](protozero::pbf_reader in) {
    while (in.next(2)) events.push_back(TakeEvent(TakeMessage(in)));
  }));
  return events;
}

Result<std::vector<HealthEvent>> HealthEventsFromJson(const std::string& json) {
  TRY_ASSIGN(const Tree tree, ParseJson(json));
  const Value root = tree.Root();
  std::vector<HealthEvent> events;
  for (const Value event : (root["events"] ? root["events"] : root).Items()) events.push_back(EventIn(event));
  return events;
}

}  // namespace walkdown::inline wire
