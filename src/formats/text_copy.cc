#include "formats/text_copy.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

// No format's first line comes this late, except in a log, whose earlier lines then say nothing.
constexpr std::size_t kMostUnsettledBytes = std::size_t{16} << 20U;

}  // namespace

void TextCopy::StartCommand(std::string_view line, std::string_view command) {
  Release(false);
  const std::string_view name = CommandName(command);
  typed_ = {fmt::format("{}{}", line, line_end_),
            fmt::format("{}{}{}{}", line.substr(0, line.size() - command.size()), name,
                        name == command ? "" : " ...", line_end_)};
}

bool TextCopy::IsFull() const { return output_.size() > kMostUnsettledBytes; }

void TextCopy::Settle(bool read) {
  if (read) {
    Release(true);
    sink_.Keep(output_);
  }
  for (std::string_view rest = read ? std::string_view() : output_; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find(line_end_));
    if (ParseDateOutput(line) || ParseDateOutput(After(line, ": "))) {
      emptied_ += line;
    } else if (IsFence(line)) {
      emptied_ += line.substr(0, 3);
    }
    if (line.size() < rest.size()) emptied_ += line_end_;
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  output_.clear();
  if (emptied_.size() > kMostUnsettledBytes) Release(false);
}

void TextCopy::Finish() { Release(false); }

void TextCopy::Release(bool read) {
  if (typed_) sink_.Keep(read ? typed_->line : typed_->named);
  typed_.reset();
  sink_.Keep(emptied_);
  emptied_.clear();
}

}  // namespace walkdown::inline formats
