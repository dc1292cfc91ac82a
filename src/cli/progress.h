#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "cli/console.h"

namespace walkdown::inline cli {

// One line that rewrites itself, and that a short read never shows.
class Progress {
 public:
  explicit Progress(const Console& console) : console_(console), next_(console.now() + 500ms) {}

  void Show(std::string_view path, std::uint64_t bytes) {
    if (IsDue())
      Write(fmt::format("Reading {:.0f} MB: {}", static_cast<double>(bytes) / 1e6, Excerpt(path, 50)));
  }

  void ShowShare(std::string_view doing, double done) {
    if (IsDue()) Write(fmt::format("{}: {:.0f}%", doing, 100 * done));
  }

  void Clear() const {
    if (shown_) console_.err << "\r\x1b[K" << std::flush;
  }

 private:
  bool IsDue() const { return console_.show_progress && console_.now() >= next_; }

  void Write(std::string_view line) {
    next_ = console_.now() + 100ms;
    shown_ = true;
    console_.err << "\r\x1b[K" << line << std::flush;
  }

  const Console& console_;
  Time next_;
  bool shown_ = false;
};

}  // namespace walkdown::inline cli
