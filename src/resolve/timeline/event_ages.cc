#include "resolve/timeline/event_ages.h"

#include <map>

namespace walkdown::inline resolve {

void MeasureEventAges(std::vector<Event>& events) {
  const auto is_end = [](const Event& event) { return event.kind == EventKind::kLogEnd; };
  std::map<std::pair<std::uint32_t, std::optional<PartIndex>>, Event> ends;
  for (const Event& event : events) {
    if (!is_end(event)) continue;
    ends.insert_or_assign({event.origin.source, event.part}, event);
    // A mount has no host.
    ends.insert_or_assign({event.origin.source, std::nullopt}, event);
  }
  std::erase_if(events, is_end);
  for (Event& event : events) {
    const auto end = ends.find({event.origin.source, event.voice.host});
    if (end != ends.end() && (event.time || !event.before_reboot))
      event.age = Elapsed(event, end->second).value_or(Duration());
  }
}

}  // namespace walkdown::inline resolve
