#pragma once

#include <string>
#include <string_view>

// Anyone can name a job or print a line, and a chat or a tracker acts on the mentions and links in it.
namespace walkdown::inline report {

// One redacted line in which nothing is a mention, a link or a tag: "‹!channel› [@]ops https[:]//x[.]com".
std::string PlainMessage(std::string_view text);

// The same for an id that programs match on. One of the characters of hosts and ports stays as it is.
std::string PlainName(std::string_view name);

}  // namespace walkdown::inline report
