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
    const Time now = console_.now();
    if (now < next_) return;
    next_ = now + 100ms;
    shown_ = true;
    console_.err << fmt::format("\r\x1b[KReading {:.0f} MB: {}", static_cast<double>(bytes) / 1e6,
                                Excerpt(path, 50))
                 << std::flush;
  }

  void Clear() const {
    if (shown_) console_.err << "\r\x1b[K" << std::flush;
  }

 private:
  const Console& console_;
  Time next_;
  bool shown_ = false;
};

}  // namespace walkdown::inline cli
