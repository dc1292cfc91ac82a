#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace walkdown::inline cli {

// A forgotten file name would make the next input the output. An empty output is none.
Result<void> CheckNothingIsOverwritten(std::vector<std::string> inputs,
                                       const std::vector<std::string>& outputs);

}  // namespace walkdown::inline cli
