#pragma once

#include <string>
#include <vector>

#include "base/key_description.h"

// The keys of each file with their defaults, from the tables that read it.
namespace walkdown::inline config {

KeyDescription DescribeServerConfig();
KeyDescription DescribeAgentConfig(const std::vector<std::string>& collectors);

}  // namespace walkdown::inline config
