#pragma once

#include <string>
#include <utility>

#include "base/result.h"

namespace walkdown::inline base {

// Owns a file descriptor. A negative one is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int operator*() const { return number_; }

 private:
  int number_;
};

// kNotFound for what this machine lacks, kDenied for what this user may not do, and else kUnreadable.
std::unexpected<Error> KernelFailure(int error_number, std::string source);

}  // namespace walkdown::inline base
