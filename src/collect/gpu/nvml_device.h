#pragma once

#include <optional>
#include <span>
#include <string>

#include "collect/gpu/nvml.h"
#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

Error NvmlError(int status, const char* function);

// Makes the calls of one pass on one GPU. What the GPU does not support is simply absent.
class NvmlDevice {
 public:
  NvmlDevice(const nvml::Library& library, nvml::Handle handle, CollectorOutput& out)
      : api(library), handle_(handle), out_(out) {}

  // Nothing more is asked of a GPU that is lost.
  template <typename Call, typename... Arguments>
  bool Ask(const Call& call, Arguments... arguments) {
    return !lost_ && Succeeded(call(handle_, arguments...), call.name);
  }

  template <typename T, typename Call, typename... Arguments>
  std::optional<T> Get(const Call& call, Arguments... arguments) {
    T value{};
    return Ask(call, arguments..., &value) ? std::optional(value) : std::nullopt;
  }

  template <typename T = unsigned, typename Call, typename... Arguments>
  std::optional<double> Number(const Call& call, Arguments... arguments) {
    const std::optional<T> value = Get<T>(call, arguments...);
    return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
  }

  std::string Text(const nvml::Call<nvml::Handle, char*, unsigned>& call);
  // After a failure of the whole call, each has its status.
  void Fill(std::span<nvml::Field> fields);
  bool Succeeded(int status, const char* function);

  nvml::Handle handle() const { return handle_; }
  bool lost() const { return lost_; }

  const nvml::Library& api;

 private:
  nvml::Handle handle_;
  CollectorOutput& out_;
  bool lost_ = false;
};

std::optional<double> ValueOf(const nvml::Field& field);

std::optional<PciAddress> AddressOf(const std::optional<nvml::PciInfo>& pci);

}  // namespace walkdown::inline collect
