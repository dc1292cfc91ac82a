#include "model/catalogue/hardware_norms.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include "base/text.h"

namespace walkdown::inline model {

bool IsBaseboardGpu(std::string_view model) {
  // An lspci that is older than the GPU prints only its id: V100, A100, A800, H800, H20, H100, H200 and B200
  // as SXM modules, then MI300X and MI325X.
  constexpr auto kDeviceIds = std::to_array<std::string_view>(
      {"1db1", "1db5", "20b0", "20b2", "20f3", "2324", "2329", "2330", "2335", "2901", "74a1", "74a5"});
  const std::string name = Lower(model);
  if (ContainsAny(name, {"pcie", "nvl", "gh200", "gb200", "gb300"})) return false;
  return ContainsAny(name, {"sxm", "80gb hbm3", "h20", "h800", "b200", "b300", "mi300x", "mi325x", "mi350x",
                            "mi355x", "hl-2", "gaudi"}) ||
         std::ranges::any_of(kDeviceIds, [&](std::string_view id) {
           return After(name, "device ").starts_with(id) || name.contains(fmt::format(":{}]", id));
         });
}

}  // namespace walkdown::inline model
