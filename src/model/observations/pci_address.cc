#include "model/observations/pci_address.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

using Field = std::optional<std::uint64_t>;

std::optional<PciAddress> Assemble(Field domain, Field bus, Field device, Field function) {
  if (!domain || !bus || !device || !function) return std::nullopt;
  if (*domain > 0xffffffff || *bus > 0xff || *device > 0x1f || *function > 7) return std::nullopt;
  return PciAddress{.domain = static_cast<std::uint32_t>(*domain),
                    .bus = static_cast<std::uint8_t>(*bus),
                    .device = static_cast<std::uint8_t>(*device),
                    .function = static_cast<std::uint8_t>(*function)};
}

}  // namespace

std::optional<PciAddress> ParsePciAddress(std::string_view text) {
  const bool has_function = text.contains('.');
  const Field function = has_function ? ParseHex(After(text, ".")) : 0;
  const std::vector<std::string_view> fields = Split(Before(text, "."), ':');
  if (fields.size() == 3)
    return Assemble(ParseHex(fields[0]), ParseHex(fields[1]), ParseHex(fields[2]), function);
  if (fields.size() == 2 && has_function)
    return Assemble(0, ParseHex(fields[0]), ParseHex(fields[1]), function);
  return std::nullopt;
}

std::optional<PciAddress> ParseNcclBusId(std::string_view text) {
  const Field id = ParseHex(text);
  if (!id) return std::nullopt;
  return Assemble(*id >> 20U, (*id >> 12U) & 0xffU, (*id >> 4U) & 0xffU, *id & 0xfU);
}

std::string ToString(const PciAddress& address) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", address.domain, address.bus, address.device,
                     address.function);
}

}  // namespace walkdown::inline model
