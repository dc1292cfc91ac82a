#pragma once

#include "net/http_client.h"

namespace walkdown::inline net {

// Makes unary gRPC calls with the shape of HTTP requests: the path is the method, and the status is the one
// nearest to the call's code. The URL is http://HOST:PORT, https://HOST:PORT or unix:PATH.
Result<HttpSend> MakeGrpcClient(const HttpSettings& settings);

}  // namespace walkdown::inline net
