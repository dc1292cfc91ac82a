#pragma once

#include <string>

namespace walkdown::inline report {

// The routes and the main JSON documents, from the server's OpenAPI description.
std::string ApiMarkdown();

}  // namespace walkdown::inline report
