#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <vector>

namespace walkdown::inline store {

// What is held of each series, by its number. Unlike a vector it grows without a second copy, and unlike a
// deque its blocks are long enough for a write to stream through them.
template <typename T>
class Blocks {
 public:
  std::size_t size() const { return size_; }
  T& operator[](std::size_t at) { return (*blocks_[at / kBlock])[at % kBlock]; }
  const T& operator[](std::size_t at) const { return (*blocks_[at / kBlock])[at % kBlock]; }

  void GrowTo(std::size_t size) {
    while (blocks_.size() * kBlock < size) blocks_.push_back(std::make_unique<std::array<T, kBlock>>());
    size_ = std::max(size_, size);
  }

 private:
  static constexpr std::size_t kBlock = 512;

  std::vector<std::unique_ptr<std::array<T, kBlock>>> blocks_;
  std::size_t size_ = 0;
};

}  // namespace walkdown::inline store
