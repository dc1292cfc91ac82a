// The web interface's files. They hold none of the fleet's data, and so need no token.
#include <fmt/format.h>

#include <algorithm>

#include "report/web_assets.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"

namespace walkdown::inline server {
namespace {

// A proxy may pass /prefix on as /, and only the browser knows that relative addresses then miss the prefix.
constexpr std::string_view kAddSlash =
    R"js(<script>location.pathname.endsWith("/") || location.replace(location.pathname + "/" + location.search + location.hash)</script>
)js";
// Of that script's text, for the content security policy.
constexpr std::string_view kAddSlashHash = "'sha256-BZ5LxSIfwfwGj4ilFLsRX8NUHC2AiS0yNY+tPKcgTlU='";

}  // namespace

HttpReply GetPage(const HttpCall& call) {
  // Relative, so that a proxy may serve it under a prefix.
  std::string base = "./";
  for (auto depth = std::ranges::count(call.path, '/'); depth > 1; --depth) base += "../";
  return HttpReply{.content_type = "text/html; charset=utf-8",
                   .body = fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}<base href="{}">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="assets/app.css">
<title>walkdown</title>
</head>
<body>
<noscript>This page needs JavaScript. <code>walkdown explain --server</code> gives the same verdicts in a terminal.</noscript>
<div id="app"></div>
<script src="assets/app.js"></script>
</body>
</html>
)",
                                       call.path == "/" ? kAddSlash : "", base),
                   .headers = {{"Content-Security-Policy",
                                fmt::format("default-src 'none'; script-src 'self' {}; style-src 'self'; "
                                            "connect-src 'self'; img-src data:; "
                                            "base-uri 'self'; form-action 'self'; frame-ancestors 'none'",
                                            kAddSlashHash)},
                               {"Referrer-Policy", "same-origin"}}};
}

HttpReply GetScript(const HttpCall& call) {
  return Compressed(call,
                    {.content_type = "text/javascript; charset=utf-8", .body = std::string(AppScript())});
}

HttpReply GetStyle(const HttpCall& call) {
  return Compressed(call, {.content_type = "text/css; charset=utf-8", .body = std::string(AppStyle())});
}

HttpReply GetOpenApi(const HttpCall& call) {
  return Compressed(call, {.body = std::string(OpenApiDescription())});
}

}  // namespace walkdown::inline server
