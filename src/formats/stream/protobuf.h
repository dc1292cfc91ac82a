#pragma once

#include <protozero/pbf_reader.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/result.h"

// protozero checks lengths, and only asserts wire types. These check both, and stop its exceptions.
namespace walkdown::inline formats {

class BadProtobuf : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Apart from As, so that As is inlined.
[[noreturn]] inline void ThrowWrongType(std::uint32_t tag) {
  throw BadProtobuf("field " + std::to_string(tag) + " has the wrong wire type");
}

inline protozero::pbf_reader& As(protozero::pbf_reader& in, protozero::pbf_wire_type type) {
  if (in.wire_type() != type) ThrowWrongType(in.tag());
  return in;
}

[[gnu::flatten]] inline std::string_view TakeBytes(protozero::pbf_reader& in) {
  const protozero::data_view view = As(in, protozero::pbf_wire_type::length_delimited).get_view();
  return {view.data(), view.size()};
}

inline protozero::pbf_reader TakeMessage(protozero::pbf_reader& in) {
  return As(in, protozero::pbf_wire_type::length_delimited).get_message();
}

template <typename Read>
Result<void> ReadProtobuf(std::string_view bytes, const Read& read) {
  try {
    read(protozero::pbf_reader(bytes.begin(), bytes.size()));
    return {};
  } catch (const BadProtobuf& bad) {
    return Failure(ErrorKind::kMalformed, bad.what());
  } catch (const protozero::exception& bad) {
    return Failure(ErrorKind::kMalformed, std::string("the protobuf is cut short or invalid: ") + bad.what());
  }
}

}  // namespace walkdown::inline formats
