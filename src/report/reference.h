#pragma once

#include <string>

namespace walkdown {

// The causes, signals, metric names and Xids, as Markdown. docs/reference.md is a copy of it.
std::string ReferenceMarkdown();

}  // namespace walkdown
