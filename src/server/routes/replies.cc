#include "server/routes/replies.h"

#include <fmt/format.h>
#include "wire/compression.h"

namespace walkdown::inline server {

HttpReply Compressed(const HttpCall& call, HttpReply reply) {
  constexpr std::size_t kWorthIt = 8192;
  reply.headers.emplace_back("Vary", "Accept-Encoding");
  if (reply.body.size() < kWorthIt || !call.Header("accept-encoding").contains("gzip")) return reply;
  reply.body = Gzip(reply.body);
  reply.headers.emplace_back("Content-Encoding", "gzip");
  return reply;
}

HttpReply Download(std::string_view name, std::string type, std::string body) {
  return {.content_type = std::move(type),
          .body = std::move(body),
          .headers = {{"Content-Disposition", fmt::format(R"(attachment; filename="{}")", name)}}};
}

HttpReply CompactJson(const HttpCall& call, const Json& document) {
  return Compressed(call, {.body = document.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n",
                           .headers = {{"Cache-Control", "no-store"}}});
}

HttpReply PlainReply(std::string text) {
  return {.content_type = "text/plain; charset=utf-8", .body = std::move(text)};
}

}  // namespace walkdown::inline server
