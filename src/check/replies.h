// How results come back from another node: as one line of text among whatever its launcher prints.
#pragma once

#include <string>

#include "check/results.h"

namespace walkdown::inline check {

std::string ReplyOf(const ResultFiles& files);
// It takes only that host's files.
Result<ResultFiles> ParseReply(std::string_view output, const std::string& host);

}  // namespace walkdown::inline check
