#pragma once

#include <map>
#include <mutex>

#include "server/routes/route_groups.h"

namespace walkdown::inline server {

// Who may call which route, and how a failure is told.
class Api {
 public:
  Api(RouteGroups groups, const Settings& settings, const Peers& peers);

  Admission Admit(const HttpCall& call);
  HttpReply Answer(const HttpCall& call);
  HttpReply Refuse(const HttpCall& call, int status, const std::string& why);

  // It refers to this.
  HttpHandler Handler();
  // Each method and path. A path that ends in a slash takes more after it.
  static std::vector<std::pair<std::string, std::string>> Routes();

 private:
  RouteGroups groups_;
  const Settings& settings_;
  const Peers& peers_;
  std::mutex mutex_;
  std::map<int, std::uint64_t> refusals_;  // By status.
};

}  // namespace walkdown::inline server
