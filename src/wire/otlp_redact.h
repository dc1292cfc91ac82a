#pragma once

#include <protozero/pbf_reader.hpp>
#include <string>

namespace walkdown::inline wire {

// A request of traces, without the secrets of its attributes, events and statuses. It throws, for
// ReadProtobuf to catch.
std::string RedactedTraces(protozero::pbf_reader request);

}  // namespace walkdown::inline wire
