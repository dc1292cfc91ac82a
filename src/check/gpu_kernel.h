#pragma once

#include <string>

namespace walkdown::inline check {

inline constexpr const char* kKernelName = "mix";

// PTX, which the driver compiles for whatever GPU it has. It takes the address of one 32-bit word for each
// thread, and a number of steps. No thread depends on another's timing, so like GPUs give the same bits.
std::string KernelSource(bool tensor_cores);

}  // namespace walkdown::inline check
