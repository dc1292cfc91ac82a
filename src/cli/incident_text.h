// A server's documents about incidents, for a terminal.
#pragma once

#include <string>

namespace walkdown::inline cli {

std::string IncidentListText(const std::string& json, bool colour);
// `verdict` is its verdict's text. Without it, this is one line.
std::string IncidentText(const std::string& json, const std::string& verdict, bool colour);
std::string MaintenanceText(const std::string& json);
std::string PrecisionText(const std::string& json, bool colour);

}  // namespace walkdown::inline cli
