#include "formats/job/quiet_lines.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace walkdown::inline formats {

QuietLines::Shape* QuietLines::Find(std::string_view text) {
  masked_.resize(text.size());
  std::ranges::transform(text, masked_.begin(),
                         [](char c) { return static_cast<unsigned char>(c - '0') < 10 ? '0' : c; });
  key_ = absl::HashOf(masked_);
  const auto found = shapes_.find(key_);
  return found == shapes_.end() ? nullptr : &found->second;
}

void QuietLines::Remember(Shape shape) {
  constexpr std::size_t kMostShapes = 4096;
  if (shapes_.size() >= kMostShapes) shapes_.clear();
  Shape& known = shapes_[key_];
  if (known.message_start != shape.message_start || known.is_step != shape.is_step) known = shape;
}

}  // namespace walkdown::inline formats
