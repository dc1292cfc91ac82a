#pragma once

#include <map>
#include <span>
#include <string_view>

#include "resolve/source.h"

namespace walkdown::inline resolve {

// False for a folder that is named for a rank, a run or a date.
bool MayNameHost(std::string_view folder);

// The folder of each source, by its number, where a sibling folder holds a node's file of the same format.
std::map<std::uint32_t, std::string_view> FindHostFolders(std::span<const Source> sources);

}  // namespace walkdown::inline resolve
