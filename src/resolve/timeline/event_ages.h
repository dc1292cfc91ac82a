#pragma once

#include <vector>

#include "model/evidence/evidence.h"

namespace walkdown::inline resolve {

// Gives each event its age at the last line of its host's log, and removes the marks of those lines.
void MeasureEventAges(std::vector<Event>& events);

}  // namespace walkdown::inline resolve
