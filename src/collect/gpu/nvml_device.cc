#include "collect/gpu/nvml_device.h"

#include <fmt/format.h>

#include <bit>

#include "base/text.h"

namespace walkdown::inline collect {

Error NvmlError(int status, const char* function) {
  switch (status) {
    case nvml::kInvalidArgument:
    case nvml::kNotSupported:
    case nvml::kNotFound:
    case nvml::kFunctionNotFound:
    case nvml::kDeprecated:
      return {.kind = ErrorKind::kNotFound, .source = function, .message = "not supported"};
    case nvml::kDriverNotLoaded:
      return {.kind = ErrorKind::kNotFound, .message = "NVIDIA's driver is not loaded"};
    case nvml::kNoPermission:
      return {.kind = ErrorKind::kDenied, .source = function, .message = "permission denied"};
    case nvml::kBlockedBySystem:
      return {.kind = ErrorKind::kDenied, .message = "the system or a cgroup blocks NVIDIA's control device"};
    case nvml::kInsufficientPower:
      return {.kind = ErrorKind::kUnreadable, .source = function, .message = "a GPU's power cable is loose"};
    case nvml::kResetRequired:
      return {.kind = ErrorKind::kUnreadable, .source = function, .message = "the GPU needs a reset"};
    case nvml::kGpuIsLost:
      return {.kind = ErrorKind::kUnreadable, .source = function, .message = "the GPU is lost"};
    case nvml::kVersionMismatch:
      return {.kind = ErrorKind::kUnreadable,
              .message = "NVIDIA's library and kernel module have different versions"};
    default:
      return {.kind = ErrorKind::kUnreadable,
              .source = function,
              .message = fmt::format("NVML's error {}", status)};
  }
}

bool NvmlDevice::Succeeded(int status, const char* function) {
  if (status == nvml::kSuccess) return true;
  lost_ |= status == nvml::kGpuIsLost;
  out_.Gap(NvmlError(status, function));
  return false;
}

std::string NvmlDevice::Text(const nvml::Call<nvml::Handle, char*, unsigned>& call) {
  std::array<char, 128> text{};
  return Ask(call, text.data(), static_cast<unsigned>(text.size() - 1)) ? text.data() : "";
}

void NvmlDevice::Fill(std::span<nvml::Field> fields) {
  if (fields.empty() || Ask(api.fields, static_cast<int>(fields.size()), fields.data())) return;
  for (nvml::Field& field : fields) field.status = nvml::kTimeout;
}

std::optional<double> ValueOf(const nvml::Field& field) {
  if (field.status != nvml::kSuccess) return std::nullopt;
  switch (field.type) {
    case nvml::kValueDouble: return std::bit_cast<double>(field.value);
    case nvml::kValueUnsigned: return static_cast<std::uint32_t>(field.value);
    case nvml::kValueSigned: return static_cast<std::int32_t>(field.value);
    case nvml::kValueUnsignedShort: return static_cast<std::uint16_t>(field.value);
    default:
      return field.value == nvml::kNotAvailable ? std::nullopt
                                                : std::optional(static_cast<double>(field.value));
  }
}

std::optional<PciAddress> AddressOf(const std::optional<nvml::PciInfo>& pci) {
  if (!pci) return std::nullopt;
  const std::string_view text(pci->bus_id.data(), pci->bus_id.size());
  return ParsePciAddress(text.substr(0, text.find('\0')));
}

}  // namespace walkdown::inline collect
