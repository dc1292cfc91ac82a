#pragma once

#include "cli/arguments.h"
#include "cli/console.h"

namespace walkdown::inline cli {

struct RemediateArguments {
  std::string verb = "status";
  std::string subject;  // A stage, a plan or a trace.
  ServerArguments server{.walkdown = "http://127.0.0.1:9476"};
  std::string owner;
  std::string comment;
  std::string from;
  std::string config;
  int limit = 50;
  int fleet = 0;
  bool armed = false;
};

ExitStatus RunRemediate(const RemediateArguments& arguments, bool json, const Console& console);

}  // namespace walkdown::inline cli
