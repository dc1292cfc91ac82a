#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace walkdown::inline report {

// What a reader was checked against.
enum class ToolBacking : std::uint8_t {
  kCapture,       // A real machine's output, which the acceptance cases run.
  kPublicReport,  // Output that someone published, which was compared by eye.
  kSource,        // The tool's source or documentation.
  kUnchecked,
};

struct ToolCoverage {
  std::string_view vendor;
  std::string_view command;
  std::string_view versions;  // Empty where none is known to differ.
  std::string_view format;    // As `inspect` names it.
  std::string_view read;
  ToolBacking backing;
};

std::span<const ToolCoverage> AllToolCoverage();

}  // namespace walkdown::inline report
