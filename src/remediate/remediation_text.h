#pragma once

#include <string>

namespace walkdown::inline remediate {

// Any of the documents of remediation, for a terminal.
std::string RemediationText(const std::string& json, bool colour);

}  // namespace walkdown::inline remediate
