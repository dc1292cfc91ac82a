#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/observations/observations.h"

// Observations as bytes: what an agent sends, the server stores, and `--server` reads. A batch is the line
// "walkdown.observations/2" and then one protobuf message, whose schema is in fields.h.
namespace walkdown::inline formats {

// The source in a server's answer that is none, and says what was asked: the job, the default host as its one
// reference, and the time zone and any notes as properties.
inline constexpr std::string_view kQuestionSource = "walkdown-question";

struct StreamBatch {
  std::string agent;  // With the next two, it tells a repeated batch. Empty when none can be repeated.
  std::string boot_id;
  std::uint64_t sequence = 0;
  std::vector<Observations> sources;
};

// With no sources, the result is a start to which AppendSource adds.
std::string EncodeBatch(const StreamBatch& batch = {});
void AppendSource(const Observations& source, std::string& batch);

// Refuses whatever the resolver could not safely read, and more than `most_records` of any kind together.
Result<StreamBatch> DecodeBatch(std::string_view bytes, std::size_t most_records = std::size_t{1} << 26U);

}  // namespace walkdown::inline formats
