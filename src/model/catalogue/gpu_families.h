#pragma once

// The agent's GPU metrics that are no signal, and that several collectors give or the health score reads.
#include "model/observations/collector_output.h"

namespace walkdown::inline model {

inline constexpr Family kGpuResponding{"walkdown_gpu_responding",
                                       "Zero when the GPU is lost, or a call to it hangs"};
inline constexpr Family kGpuMemoryUsed{"walkdown_gpu_memory_used_bytes", "Memory in use"};
inline constexpr Family kGpuMemorySize{"walkdown_gpu_memory_size_bytes", "All of its memory"};
inline constexpr Family kGpuEnergy{"walkdown_gpu_energy_joules_total", "Energy since the driver was loaded"};
inline constexpr Family kNvlinkUp{"walkdown_nvlink_up", "Whether the link is active"};
inline constexpr Family kGeneratedTokens{"walkdown_inference_generated_tokens_total", "Tokens of output"};
inline constexpr Family kGpuProcesses{"walkdown_gpu_cuda_contexts",
                                      "Processes that hold a CUDA context on it"};

}  // namespace walkdown::inline model
