#pragma once

#include <optional>
#include <set>
#include <string_view>

#include "formats/host/host_conditions.h"
#include "formats/host/system_line.h"

namespace walkdown::inline formats {

// Finds the events and identities in the messages of a kernel and its services.
class KernelMessages {
 public:
  explicit KernelMessages(Sink& sink) : sink_(sink), conditions_(sink) {}

  // Whether the message is a known one, harmless or not.
  Result<bool> Read(const SystemLine& line);

 private:
  Result<bool> ReadXid(const SystemLine& line);
  void EmitEarlierXid(const SystemLine& line, PciAddress gpu);
  Result<bool> ReadSxid(const SystemLine& line);
  bool ReadSwitchReport(const SystemLine& line);
  bool ReadDriverMessage(const SystemLine& line);
  void ReadLinkState(const SystemLine& line);
  void ReadHostMessage(const SystemLine& line);
  void Emit(const SystemLine& line, PartRef subject, EventDetail event);

  Sink& sink_;
  HostConditions conditions_;
  std::uint32_t first_line_ = 0;
  // "Fallen off the bus" can follow its address by two lines.
  struct NamedGpu {
    std::string host;
    PciAddress pci;
    std::uint32_t line = 0;
  };
  std::optional<NamedGpu> last_gpu_;
  std::set<std::tuple<std::string, PciAddress, int>> xids_;  // By host and GPU.
};

}  // namespace walkdown::inline formats
