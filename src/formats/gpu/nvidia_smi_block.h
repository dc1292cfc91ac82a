#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/parser.h"

namespace walkdown {

// What `nvidia-smi -q` says of one GPU, in text or XML. Keys are the text form's paths, as in SmiField.
struct SmiBlock {
  struct Entry {
    std::string value;
    std::uint32_t line = 0;
  };

  PciAddress pci;
  std::uint32_t line = 0;
  std::map<std::string, Entry, std::less<>> entries;

  Entry At(std::string_view path) const;
  void Emit(std::optional<int> index, Sink& sink) const;
};

}  // namespace walkdown
