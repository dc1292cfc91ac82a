#include "formats/gpu/nvidia_smi_block.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/gpu/gpu_state.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

// CSV puts an error in brackets. People point at the line that matters, with an arrow, a comment or bold
// type.
std::string SmiBareValue(std::string_view value) {
  for (const std::string_view mark : {" <", " #", " //"}) value = Before(value, mark);
  const std::size_t first = value.find_first_not_of("[* \t");
  const std::size_t last = value.find_last_not_of("]* \t");
  return first == std::string_view::npos || last == std::string_view::npos || last < first
             ? ""
             : std::string(value.substr(first, last - first + 1));
}

}  // namespace

const SmiField* FindSmiField(std::string_view heading, std::string_view name) {
  const auto* const found = std::ranges::find_if(kSmiFields, [&](const SmiField& field) {
    return field.name == name && (field.heading.empty() || field.heading == heading);
  });
  return found == kSmiFields.end() ? nullptr : found;
}

std::string SmiHeadingAfter(std::string_view previous, std::string_view name) {
  if (name == "single bit" || name == "double bit") return fmt::format("{} {}", Before(previous, " "), name);
  return std::string(name);
}

std::string SmiIdentifier(std::string_view value) {
  const bool error =
      ContainsAny(value, {"GPU is lost", "requires reset", "Unknown Error", "ERR!", "N/A", "Not Supported"});
  return error ? "" : std::string(value);
}

bool SmiBlock::Set(std::string_view heading, std::string_view name, Entry entry) {
  entry.value = SmiBareValue(entry.value);
  // The counters of time spent have the same names as the reasons.
  if (entry.value != "Active" && entry.value != "Not Active")
    return Set(FindSmiField(heading, name), std::move(entry));
  const bool active = entry.value == "Active";
  if (name == "idle") idle = active;
  const auto* const known = std::ranges::find(kSmiThrottleReasons, name, &SmiThrottleReason::key);
  if (known == kSmiThrottleReasons.end()) return false;
  if (!reason || (active && known->bit > reasons)) reason = std::move(entry);
  if (active) reasons |= known->bit;
  return true;
}

bool SmiBlock::Set(const SmiField* field, Entry entry) {
  entry.value = SmiBareValue(entry.value);
  const bool refuses = entry.value.starts_with("GPU is lost") || entry.value == "GPU requires reset";
  if (refuses && !refusal) refusal = entry;
  if (field != nullptr) entries[field] = std::move(entry);
  return refuses || field != nullptr;
}

SmiBlock::Entry SmiBlock::At(SmiKey key) const {
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return entry.first->key == key; });
  return found == entries.end() ? Entry{} : found->second;
}

std::vector<SmiBlock::Entry> SmiBlock::All(SmiKey key) const {
  std::vector<Entry> found;
  for (const auto& [field, entry] : entries) {
    if (field->key == key) found.push_back(entry);
  }
  return found;
}

void SmiBlock::EmitIdentity(RefIndex gpu, Sink& sink) const {
  sink.Add<Attribute>({{Trait::kModel, SmiIdentifier(At(SmiKey::kModel).value)}, gpu});
  const auto add = [&](std::string_view name, const Entry& entry) {
    if (!entry.value.contains(' ')) sink.Property(gpu, name, SmiIdentifier(entry.value), entry.line);
  };
  add(kSerialNumber, At(SmiKey::kSerial));
  add("driver", driver);
  add("VBIOS", At(SmiKey::kVbios));
  const Entry cluster = At(SmiKey::kFabricCluster);
  if (cluster.value.contains('-') && cluster.value.find_first_not_of("0-") != std::string::npos)
    sink.Add<Attribute>({{Trait::kNvlinkDomain, cluster.value}, gpu, {}, cluster.line});
}

void SmiBlock::Emit(std::optional<int> index, Sink& sink) const {
  const RefIndex subject = GpuOrItsHost({.name = SmiIdentifier(At(SmiKey::kUuid).value),
                                         .pci = pci ? pci : ParsePciAddress(At(SmiKey::kBusId).value),
                                         .index = index},
                                        line, sink);
  if (sink.ref(subject).kind == RefKind::kGpu) {
    EmitIdentity(subject, sink);
    for (const auto& [field, entry] : entries) {
      const std::optional<double> value = ParseSmiValue(entry.value);
      if (const std::optional<Signal> signal = field->signal; signal && value)
        sink.Sample(subject, *signal, *value * field->scale, entry.line);
    }
    if (reason) sink.Sample(subject, Signal::kThrottleReasons, static_cast<double>(reasons), reason->line);
  }
  JudgeSmiBlock(*this, subject, sink);
}

}  // namespace walkdown::inline formats
