#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace walkdown::inline base {

// Slurm's notation: `gpu-[003-005,011],login1`. Zero padding is kept.
Result<std::vector<std::string>> ExpandHostList(std::string_view list);
std::string CompressHostList(const std::vector<std::string>& hosts);

// An IP address, whose dots do not start a domain.
bool IsAddress(std::string_view name);
// In lower case, without its domain.
std::string ShortHostName(std::string_view name);

}  // namespace walkdown::inline base
