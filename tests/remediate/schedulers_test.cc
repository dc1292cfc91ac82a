#include "schedulers/scheduler.h"
#include "support/files.h"

namespace walkdown {
namespace {

// Each page has one node, and names the next page, if there is one.
Result<std::vector<SchedulerNode>> NodesOfPages(const std::map<std::string, std::string>& next_of) {
  const auto send = [&](const HttpRequest& request) -> Result<HttpResponse> {
    const std::string page = std::map(request.form.begin(), request.form.end()).at("continue");
    return HttpResponse{200, R"({"kind": "NodeList", "metadata": {"continue": ")" + next_of.at(page) +
                                 R"("}, "items": [{"metadata": {"name": "node)" + page + R"("}}]})"};
  };
  return KubernetesBehind(send, {})->Nodes();
}

TEST(KubernetesLists, AreReadToTheirLastPage) {
  const std::vector<SchedulerNode> nodes = NodesOfPages({{"", "1"}, {"1", "2"}, {"2", ""}}).value();
  ASSERT_EQ(nodes.size(), 3U);
  EXPECT_EQ(nodes.back().name, "node2");
}

TEST(KubernetesLists, FailWhenTheirPagesGoInACircle) {
  const Result<std::vector<SchedulerNode>> nodes = NodesOfPages({{"", "1"}, {"1", "2"}, {"2", "1"}});
  ASSERT_FALSE(nodes);
  EXPECT_THAT(nodes.error().message, HasSubstr("the same page of a list twice"));
}

}  // namespace
}  // namespace walkdown
