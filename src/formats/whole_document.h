#pragma once

#include <algorithm>
#include <string>

#include "formats/parser.h"

namespace walkdown::inline formats {

// Gathers a small XML or YAML document, and reads it whole.
class WholeDocumentParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) final {
    starts_.emplace_back(text_.size(), line.number);
    text_.append(line.text).push_back('\n');
    return true;
  }

  void Finish() final {
    if (!text_.empty()) Read(text_);
  }

 protected:
  virtual void Read(const std::string& text) = 0;

  // The line of the file that holds this byte of the document.
  std::uint32_t LineAt(std::ptrdiff_t offset) const {
    const auto after = std::ranges::upper_bound(
        starts_, static_cast<std::size_t>(std::max<std::ptrdiff_t>(offset, 0)), {}, &Start::first);
    return std::prev(after)->second;
  }

 private:
  using Start = std::pair<std::size_t, std::uint32_t>;

  std::string text_;
  std::vector<Start> starts_;
};

}  // namespace walkdown::inline formats
