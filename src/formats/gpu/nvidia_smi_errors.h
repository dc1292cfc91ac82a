#pragma once

#include <set>
#include <string>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

// Counts the GPUs of a listing, among them those for which nvidia-smi printed an error in place of a row.
class SmiGpuCount {
 public:
  // Takes any line.
  void NoteIfUnreachable(std::string_view text);
  void NoteListed(int index, std::uint32_t line);
  // Reports nothing if a gap in the indices shows that the listing was cut.
  void Report(Sink& sink) const;

 private:
  std::set<std::string> unreachable_;
  std::set<int> listed_;
  std::uint32_t line_ = 0;
};

}  // namespace walkdown::inline formats
