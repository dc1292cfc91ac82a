#pragma once

#include <optional>
#include <string>

#include "formats/job/signature.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

// What one message means, with the names and the time that its own words give.
struct JobMessage {
  FailureDetail detail;
  std::string host;  // The one that it is about.
  std::string adapter;
  std::string job;
  Stamp stamp;
};

JobMessage Interpret(const SignatureMatch& match, std::string_view message);

// The words to quote: the message, or of a long one the stretch around `words`.
std::string QuoteOf(std::string_view message, std::string_view words);

// For a message that comes alone, as in a pod's status. Empty unless it is an error.
std::optional<FailureDetail> ClassifyMessage(std::string_view message);

}  // namespace walkdown::inline formats
