#pragma once

#include <functional>

#include "base/result.h"

namespace walkdown::inline process {

// Does the work with that user's rights to files, and no others. They hold for every thread, and the work
// must start no program. Fails without doing it unless this process is root's or that user's.
Result<void> AsUser(unsigned user, unsigned group, const std::function<void()>& work);

}  // namespace walkdown::inline process
