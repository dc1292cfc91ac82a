#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "store/blocks.h"

namespace walkdown::inline store {

// Millions of short strings that grow a few bytes at a time, and are dropped together. As separate strings
// they would waste half of their room, and leave the heap full of holes that slow every other allocation.
class ByteChains {
 public:
  struct Chain {
    std::uint32_t first = 0;  // Zero while it is empty.
    std::uint32_t last = 0;
    std::uint8_t in_last = 0;
  };

  void Append(std::string_view bytes, Chain& chain) {
    while (!bytes.empty()) {
      if (chain.first == 0 || chain.in_last == kInALink) Extend(chain);
      const std::size_t taken =
          bytes.copy(&links_[chain.last].bytes.at(chain.in_last), kInALink - chain.in_last);
      chain.in_last += static_cast<std::uint8_t>(taken);
      bytes.remove_prefix(taken);
    }
  }

  void CopyTo(const Chain& chain, std::string& bytes) const {
    bytes.clear();
    for (std::uint32_t at = chain.first; at != 0; at = links_[at].next)
      bytes.append(links_[at].bytes.data(), at == chain.last ? chain.in_last : kInALink);
  }

 private:
  static constexpr std::size_t kInALink = 28;
  struct Link {
    std::uint32_t next = 0;
    std::array<char, kInALink> bytes{};
  };

  void Extend(Chain& chain) {
    const auto added = static_cast<std::uint32_t>(std::max<std::size_t>(links_.size(), 1));
    links_.GrowTo(std::size_t{added} + 1);
    (chain.first == 0 ? chain.first : links_[chain.last].next) = added;
    chain.last = added;
    chain.in_last = 0;
  }

  Blocks<Link> links_;
};

}  // namespace walkdown::inline store
