// What `dcgmi diag` and `dcgmi health` found, apart from how it was printed, and what that proves.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/parser.h"

namespace walkdown::inline formats {

struct DcgmMessage {
  std::optional<int> gpu;  // Unset when only its text can tell.
  std::string text;
  std::uint32_t line = 0;
};

struct DcgmTest {
  std::string name;
  std::uint32_t line = 0;
  bool deployment = false;  // It checks the set-up, and runs nothing on a GPU.
  std::string status;  // Of the whole test, in lower case: pass, fail, warn or skip. Empty if not printed.
  std::set<int> passed;
  std::set<int> failed;
  std::set<int> skipped;
  bool lists_exceptions = false;  // Up to version 3, GPUs are listed only where they differ.
  std::vector<DcgmMessage> messages;

  // `gpus` is a list such as "0, 2, 3". With none in it, the status is the whole test's.
  void Note(std::string_view result, std::string_view gpus);
};

// One system of one GPU or switch that is not healthy.
struct DcgmIncident {
  bool failure = false;  // Otherwise a warning.
  DcgmMessage message;
};

// Only a `whole` run can rule a fault out.
void JudgeDcgmDiagnostic(std::span<const DcgmTest> tests, bool whole, Sink& sink);
void JudgeDcgmHealth(std::span<const DcgmIncident> incidents, Sink& sink);

// The two cells of a row of dcgmi's tables, with their padding. The last bar may have been cut off.
std::optional<std::pair<std::string_view, std::string_view>> DcgmCells(std::string_view text);

}  // namespace walkdown::inline formats
