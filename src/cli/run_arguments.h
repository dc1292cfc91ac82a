#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/console.h"

// The commands for test fleets.
namespace walkdown::inline cli {

inline constexpr const char* kDefaultRunsFolder = "walkdown-runs";

// Where runs are: a folder, a server, or for `run` both.
struct RunsArguments {
  std::string folder;
  ServerArguments server;
  std::string test;
};

struct RunArguments {
  std::vector<std::string> command;
  std::vector<std::string> figures;
  std::vector<std::string> profiler;
  std::vector<std::string> disks;
  std::string commit;
  std::string branch;
  std::string host;
  std::string interval = "1s";
  double keep_traces = 0.01;
  bool no_profile = false;
};

struct CompareArguments {
  std::string run;
  std::string commit;
  std::string branch;
  std::string junit;
  std::string markdown;
  double least_change = 0.05;
  bool accept = false;
};

struct ListArguments {
  std::string ci_job;
  std::string commit;
  std::string run;
  std::string file;
  std::string config;
  std::size_t limit = 20;
};

// It ends the process as the command ended.
[[noreturn]] void RunWrapped(const RunsArguments& where, const RunArguments& arguments,
                             const Console& console);
ExitStatus RunCompare(const RunsArguments& where, const CompareArguments& arguments, bool json,
                      const Console& console);
ExitStatus RunListing(const RunsArguments& where, const ListArguments& arguments, bool json,
                      const Console& console);

}  // namespace walkdown::inline cli
