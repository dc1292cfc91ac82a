#include "check/replies.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/text.h"
#include "wire/compression.h"

namespace walkdown::inline check {
namespace {

constexpr std::string_view kReplyStart = "walkdown.reply/1 ";
constexpr std::size_t kLargestResultFile = std::size_t{64} << 20U;

}  // namespace

std::string ReplyOf(const ResultFiles& files) {
  std::string line(kReplyStart);
  for (const auto& [path, bytes] : files)
    line += fmt::format("{}:{} ", FileName(path), absl::Base64Escape(Zstd(bytes)));
  return line + ".\n";
}

Result<ResultFiles> ParseReply(std::string_view output, const std::string& host) {
  const std::string_view line = Trim(Before(After(output, kReplyStart), "\n"));
  if (!line.ends_with(" ."))
    return Failure(ErrorKind::kMalformed, "it sent no whole result; it needs the same version of walkdown");
  ResultFiles files;
  for (const std::string_view word : Words(line.substr(0, line.size() - 1))) {
    const std::string_view packed = After(word, ":");
    std::string bytes;
    if (!absl::Base64Unescape({packed.data(), packed.size()}, &bytes))
      return Failure(ErrorKind::kMalformed, "its result is damaged");
    TRY_ASSIGN(files[fmt::format("{}/{}", host, FileName(Before(word, ":")))],
               Decompress("zstd", bytes, kLargestResultFile));
  }
  return files;
}

}  // namespace walkdown::inline check
