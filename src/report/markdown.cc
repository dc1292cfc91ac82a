#include "report/markdown.h"

#include <fmt/format.h>

#include "base/redact.h"
#include "base/text.h"
#include "report/plain_message.h"

namespace walkdown::inline report {

std::string MarkdownText(std::string_view text) {
  std::string escaped;
  for (const char c : PlainMessage(text)) {
    if (std::string_view(R"(\`*_[]<>|&~$)").contains(c)) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string MarkdownFence(std::string_view text, std::size_t least) {
  std::string fence(least, '`');
  while (text.contains(fence)) fence += '`';
  return fence;
}

std::string MarkdownCode(std::string_view text) {
  const std::string safe = Printable(Redact(text));
  return fmt::format("{0}{1}{2}{1}{0}", MarkdownFence(safe, 1), safe.contains('`') ? " " : "", safe);
}

}  // namespace walkdown::inline report
