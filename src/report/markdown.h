#pragma once

#include <string>
#include <string_view>

// Text from a log must not become a link, a mention, an image, a tag or a table's border.
namespace walkdown::inline report {

std::string MarkdownText(std::string_view text);
std::string MarkdownCode(std::string_view text);
// More backticks than stand together anywhere in the text.
std::string MarkdownFence(std::string_view text, std::size_t least);

}  // namespace walkdown::inline report
