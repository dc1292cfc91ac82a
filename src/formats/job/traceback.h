#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "formats/job/job_line.h"

namespace walkdown::inline formats {

// Follows the Python tracebacks of every process of a log, whose lines may be interleaved.
class Tracebacks {
 public:
  // The line that ends a traceback, or that looks like one where the traceback was cut off.
  struct Raised {
    Exception exception;
    std::string_view text;    // From the exception's type on.
    bool is_certain = false;  // It starts its line, or ends a traceback.
    bool ignored = false;     // Python reported it and went on, as in a destructor.
    bool doubtful = false;    // It was raised in a side thread, or in a collective.
    std::optional<int> rank;  // From a logger's prefix, which only the first line has.
  };

  struct Reading {
    bool is_frame = false;  // A header, a frame or a line of code, whose words mean nothing.
    std::optional<Raised> raised;
  };

  Reading Read(const JobLine& line);
  // Whether that line is too far below the last traceback to belong to it.
  bool AtRest(std::uint32_t line) const { return last_line_ == 0 || line > last_line_ + 1000; }

 private:
  struct Open {
    std::string place;
    bool place_is_own = false;  // It is outside the installed packages.
    bool in_collective = false;
    bool in_thread = false;
    bool ignored = false;
    bool chained = false;
    int since_frame = 0;  // Lines of this process since its last frame or header.
    bool has_frames = false;
    bool announced = false;  // A line before its header said what kind of traceback it is.
    std::optional<int> rank;
  };
  using Writer = std::array<std::optional<int>, 4>;

  Open& Begin(const Writer& writer);
  bool ReadFrame(const JobLine& line, const Writer& writer);
  bool ReadHeader(const JobLine& line, const Writer& writer);

  std::map<Writer, Open> open_;
  std::uint32_t last_line_ = 0;
  std::uint32_t header_line_ = 0;
  std::optional<int> header_rank_;
};

}  // namespace walkdown::inline formats
