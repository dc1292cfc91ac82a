// The properties by which the rules tell which parts are alike.
#pragma once

#include <string_view>

namespace walkdown::inline model {

inline constexpr std::string_view kPciNameProperty = "PCI name";  // As lspci gives it.
inline constexpr std::string_view kAdapterTypeProperty = "adapter type";
inline constexpr std::string_view kLinkLayerProperty = "link layer";
inline constexpr std::string_view kNicFirmwareProperty = "NIC firmware";

}  // namespace walkdown::inline model
