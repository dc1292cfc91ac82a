#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/console.h"
#include "model/evidence/evidence.h"

namespace walkdown::inline cli {

// What a command wants besides the sources that all of them take.
struct ReadOptions {
  std::vector<std::string> baseline;
  std::string bundle_name;                         // Set to have a bundle made.
  std::vector<std::vector<std::string>> commands;  // To run, and whose output to read.
  bool whole_fleet = false;                        // Fetch every host's metrics, whatever job the files name.
  bool may_be_empty = false;                       // Succeed although nothing could be read.
  bool any_text = false;                           // The same, if there is text: any may be a log.
};

struct Inputs {
  Evidence evidence;
  std::optional<Evidence> baseline;
  std::string bundle;
};

// Reads and joins the sources, with progress on a terminal. On failure it has already said why.
std::optional<Inputs> ReadEvidence(const SourceArguments& arguments, const ReadOptions& options,
                                   const Console& console);

// Whether any source was in a known format.
bool AnythingRead(const Evidence& evidence);

}  // namespace walkdown::inline cli
