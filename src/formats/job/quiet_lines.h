#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace walkdown::inline formats {

// Nearly all of a large log is a few lines again and again, with other digits. This remembers the shapes of
// those that said nothing new, so that the next of each need not be taken apart.
class QuietLines {
 public:
  struct Shape {
    std::uint32_t message_start = 0;
    bool is_step = false;
    bool may_have_signature = true;
    std::uint32_t repeats = 0;
  };

  // Null for a new one. It is valid until the next Remember.
  Shape* Find(std::string_view text);
  // For the text that Find was last given.
  void Remember(Shape shape);

 private:
  std::string masked_;
  std::size_t key_ = 0;
  std::unordered_map<std::size_t, Shape> shapes_;
};

}  // namespace walkdown::inline formats
