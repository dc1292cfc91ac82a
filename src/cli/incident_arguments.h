#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

namespace walkdown::inline cli {

struct IncidentArguments {
  std::string verb = "list";
  std::string subject;  // An incident's id, or a host list.
  ServerArguments server{.walkdown = "http://127.0.0.1:9476"};
  std::string owner;
  std::string comment;
  std::string lasts = "2h";
  std::string cause;
  std::string part;
  std::string host;
  std::string job;
  std::string out;
  int limit = 50;
  bool all = false;
  bool leaving = false;
};

ExitStatus RunIncidents(const IncidentArguments& arguments, bool json, const Console& console);

}  // namespace walkdown::inline cli
