#pragma once

#include <string_view>

// What esbuild made of web/. cmake/web.cmake generates the definitions.
namespace walkdown {

std::string_view ReportScript();
std::string_view ReportStyle();

}  // namespace walkdown
