#include "schedulers/kubernetes_api.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace walkdown::inline schedulers {

Result<Tree> KubernetesDocument(const Result<HttpResponse>& answer) {
  if (!answer) return Failure(ErrorKind::kUnavailable, ToString(answer.error()), "Kubernetes");
  Result<Tree> body = ParseJson(answer->body);
  if (answer->status / 100 == 2 && body) return body;
  return Failure(ErrorKind::kUnavailable,
                 fmt::format("it answered {} {}", answer->status,
                             Excerpt(body ? body->Root()["message"].Text() : answer->body, 300)),
                 "Kubernetes");
}

Result<void> ListKubernetes(
    const HttpSend& send, const std::string& path, const std::string& field_selector,
    const std::function<void(const std::vector<Value>& items, const std::string& page)>& visit) {
  std::set<std::string> asked;
  for (std::string next;;) {
    const Result<HttpResponse> answer = send(
        {.path = path, .form = {{"limit", "250"}, {"fieldSelector", field_selector}, {"continue", next}}});
    TRY_ASSIGN(const Tree page, KubernetesDocument(answer));
    // Else any other server would pass for a cluster with no nodes, or a node with no pods.
    if (!page.Root()["kind"].Text().ends_with("List"))
      return Failure(ErrorKind::kUnavailable, "its answer is not a list", "Kubernetes");
    visit(page.Root()["items"].Items(), answer->body);
    next = page.Root()["metadata"]["continue"].Text();
    if (next.empty()) return {};
    // As behind a proxy that drops the query.
    if (!asked.insert(next).second)
      return Failure(ErrorKind::kUnavailable, "it gave the same page of a list twice", "Kubernetes");
  }
}

}  // namespace walkdown::inline schedulers
