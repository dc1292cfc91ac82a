#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace walkdown::inline cli {

// A forgotten file name would make the next input the output. An empty output is none.
Result<void> CheckNothingIsOverwritten(std::vector<std::string> inputs,
                                       const std::vector<std::string>& outputs);

// %h is the host, and a folder gets HOST.tar.gz.
std::string ArchivePathFor(std::string path, const std::string& host);

}  // namespace walkdown::inline cli
