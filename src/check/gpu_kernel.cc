#include "check/gpu_kernel.h"

#include <fmt/format.h>

namespace walkdown::inline check {
namespace {

// %x is a thread's stream of random bits. Each result is folded into %sum, so that no wrong bit fades away.
constexpr std::string_view kKernelStart = R"(
.address_size 64
.visible .entry mix(.param .u64 results, .param .u32 steps)
{
  .reg .pred %again;
  .reg .b32 %index, %left, %x, %sum, %t, %u, %a<4>, %b<2>;
  .reg .f32 %f, %g, %zero, %d<16>;
  .reg .b64 %address, %offset;
  mov.u32 %t, %ctaid.x;
  mov.u32 %u, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %t, %u, %index;
  ld.param.u32 %left, [steps];
  mad.lo.u32 %x, %index, 2654435761, 1;
  mov.u32 %sum, 0;
  mov.f32 %f, 0f3F800000;
  mov.f32 %zero, 0f00000000;
step:
  mad.lo.u32 %x, %x, 1664525, 1013904223;
  shr.u32 %t, %x, 15;
  xor.b32 %x, %x, %t;
  and.b32 %t, %x, 0x007FFFFF;
  or.b32 %t, %t, 0x3F000000;
  mov.b32 %g, %t;
  fma.rn.f32 %f, %f, %g, %g;
  mov.b32 %t, %f;
  mad.lo.u32 %sum, %sum, 31, %t;
)";

constexpr std::string_view kKernelEnd = R"(
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra.uni step;
  ld.param.u64 %address, [results];
  cvta.to.global.u64 %address, %address;
  mul.wide.u32 %offset, %index, 4;
  add.u64 %address, %address, %offset;
  st.global.u32 [%address], %sum;
  ret;
}
)";

// Four independent chains of matrix products keep the tensor cores busy. Each input is a pair of random
// 16-bit floats of either sign, from 0.5 to 1 in size.
std::string TensorStep() {
  constexpr int kChains = 4;
  constexpr int kProductsInAChain = 8;
  std::string text;
  int shift = 0;
  for (const char* const input : {"a0", "a1", "a2", "a3", "b0", "b1"})
    text += fmt::format(
        "  shf.l.wrap.b32 %t, %x, %x, {1};\n  and.b32 %t, %t, 0x83FF83FF;\n  or.b32 %{0}, %t, 0x38003800;\n",
        input, shift += 5);
  for (int product = 0; product < kChains * kProductsInAChain; ++product) {
    const int chain = product % kChains;
    const std::string sums =
        fmt::format("%d{}, %d{}, %d{}, %d{}", 4 * chain, 4 * chain + 1, 4 * chain + 2, 4 * chain + 3);
    text += fmt::format(
        "  mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {{{}}}, {{%a{}, %a{}, %a{}, %a{}}}, {{%b0, "
        "%b1}}, {{{}}};\n",
        sums, chain, (chain + 1) % 4, (chain + 2) % 4, (chain + 3) % 4,
        product < kChains ? "%zero, %zero, %zero, %zero" : sums);
  }
  for (int sum = 0; sum < 4 * kChains; ++sum)
    text += fmt::format("  mov.b32 %t, %d{};\n  mad.lo.u32 %sum, %sum, 31, %t;\n", sum);
  return text;
}

}  // namespace

std::string KernelSource(bool tensor_cores) {
  return fmt::format(".version 7.0\n.target {}{}{}{}", tensor_cores ? "sm_80" : "sm_60", kKernelStart,
                     tensor_cores ? TensorStep() : "", kKernelEnd);
}

}  // namespace walkdown::inline check
