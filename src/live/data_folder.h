#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace walkdown::inline live {

// Takes every right of other users from the server's own files and folders. The folder itself, and whatever
// else is in it, may be another's and stay as they are.
Result<void> CloseToOtherUsers(const std::string& data);

// The paths of the files that were kept because they were damaged. Only a person removes them.
std::vector<std::string> KeptDamagedFiles(const std::string& data);

}  // namespace walkdown::inline live
