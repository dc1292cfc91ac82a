// What the programs that time copies between hosts and GPUs have in common: a matrix of speeds.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

// A copy is slow when either of its ends is, so each GPU keeps its best speed with any partner.
class CopySpeeds {
 public:
  // An empty end is the host's memory. The numbers are the tool's own.
  void Add(std::optional<int> from, std::optional<int> to, std::string_view gigabytes, std::uint32_t line);
  // An empty reference leaves the GPU unnamed.
  void Identify(int number, const PartRef& gpu) { gpus_[number] = gpu; }
  void Report(Sink& sink);

 private:
  struct Best {
    double gigabytes = 0;
    std::uint32_t line = 0;
  };

  std::map<int, PartRef> gpus_;
  std::map<std::pair<NodeTest, int>, Best> sent_;
  std::map<std::pair<NodeTest, int>, Best> received_;
};

}  // namespace walkdown::inline formats
