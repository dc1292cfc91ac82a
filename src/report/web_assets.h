#pragma once

#include <string_view>

// What esbuild made of web/. cmake/web.cmake generates the definitions.
namespace walkdown::inline report {

std::string_view ReportScript();
std::string_view ReportStyle();
std::string_view HistoryScript();
std::string_view HistoryStyle();
std::string_view AppScript();
std::string_view AppStyle();
std::string_view OpenApiDescription();

}  // namespace walkdown::inline report
