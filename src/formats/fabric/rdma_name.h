#pragma once

#include <string>
#include <string_view>

namespace walkdown::inline formats {

// Most RDMA devices have one port and go by the device's name. A further port is `mlx4_0.2`.
inline std::string RdmaPortName(std::string_view device, std::string_view port) {
  std::string name(device);
  if (!device.empty() && !port.empty() && port != "1") name.append(".").append(port);
  return name;
}

}  // namespace walkdown::inline formats
