#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/gpu/nvidia_smi_fields.h"
#include "formats/parser.h"

namespace walkdown::inline formats {

// What nvidia-smi says of one GPU, in any of its forms, so that all of them are judged alike.
struct SmiBlock {
  struct Entry {
    std::string label;  // As printed.
    std::string value;
    std::uint32_t line = 0;

    double Number() const { return ParseSmiValue(value).value_or(0); }
    std::string Quote() const { return label + ": " + value; }
  };

  std::optional<PciAddress> pci;
  std::uint32_t line = 0;
  Entry driver;
  std::map<const SmiField*, Entry> entries;
  std::optional<Entry>
      refusal;                // The first field, known or not, that reads "GPU is lost" or asks for a reset.
  std::uint64_t reasons = 0;  // The bits of Signal::kThrottleReasons.
  std::optional<Entry> reason;  // The gravest active one, or else the first.
  bool idle = false;

  // `heading` and `name` are as in SmiField. Returns whether the block has a use for the entry.
  bool Set(std::string_view heading, std::string_view name, Entry entry);
  bool Set(const SmiField* field, Entry entry);
  // The first with this meaning; an empty one if there is none.
  Entry At(SmiKey key) const;
  std::vector<Entry> All(SmiKey key) const;

  // Adds the GPU with its readings, and judges it. A block that names no GPU speaks of its host.
  void Emit(std::optional<int> index, Sink& sink) const;
  void EmitIdentity(RefIndex gpu, Sink& sink) const;
};

// Null for a field that is not read.
const SmiField* FindSmiField(std::string_view heading, std::string_view name);
// The heading under which the fields after `name` stand. Volta and older nest their ECC counts deeper.
std::string SmiHeadingAfter(std::string_view previous, std::string_view name);
// `value` if it can be a name, a number or a version, and empty if it is an error in place of one.
std::string SmiIdentifier(std::string_view value);

// Reports what one reading proves. A named GPU's remaps and clock events are left to the rules for its
// signals.
void JudgeSmiBlock(const SmiBlock& block, RefIndex subject, Sink& sink);

}  // namespace walkdown::inline formats
