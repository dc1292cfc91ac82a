#pragma once

#include <functional>
#include <string>

#include "formats/tree.h"
#include "net/http_client.h"

namespace walkdown::inline schedulers {

// The body of a good answer.
Result<Tree> KubernetesDocument(const Result<HttpResponse>& answer);

// Visits each page of a list, with its items and its text.
Result<void> ListKubernetes(
    const HttpSend& send, const std::string& path, const std::string& field_selector,
    const std::function<void(const std::vector<Value>& items, const std::string& page)>& visit);

}  // namespace walkdown::inline schedulers
