// One file implements each command. Only command_line.cc compiles CLI11, and the headers with their flags.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/read_evidence.h"
#include "sim/simulate.h"

namespace walkdown::inline cli {

struct SimArguments {
  std::string folder;
  std::vector<std::string> faults;
  Scenario scenario;
  bool rough = false;
};

struct ExplainArguments {
  std::vector<std::string> baseline;
  std::string html;
  std::string ticket;
  std::string bundle;
  bool all = false;
};

struct DoctorArguments {
  std::string expect;
  bool slurm = false;
  bool kubernetes = false;
};

struct TopoArguments {
  std::string part;
  std::string flow;
  std::string export_as;
  std::string at;
};

struct CollectArguments {
  std::string out;
  std::string interval = "10s";
  std::string deadline = "30s";
  std::string host;
  std::string root = "/";
};

struct ServeArguments {
  std::string config;
  std::string data;
  std::string listen;
  std::string sflow;
  std::string ipfix;
  std::string otlp_grpc;
  std::string advertise;
  std::string prometheus;
  std::string kubeconfig;
  bool no_tokens = false;
  bool plain_text = false;
  bool replay = false;
  bool check = false;
};

struct AgentArguments {
  std::string config;
  std::string listen;
  std::vector<std::string> push;
  std::string interval;
  std::string idle_interval;
  std::string root;
  std::string state;
  std::string host;
  bool check = false;
};

struct DemoArguments {
  bool live = false;
  std::string listen = "127.0.0.1:9476";
  double speed = 5;
  int faults = 0;  // 0 goes on until it is stopped.
  std::vector<std::string> causes;
  std::string remote_write;
};

struct CardinalityArguments {
  std::vector<std::string> pages;
  ServerArguments server;
  std::string match = R"({__name__=~"walkdown_.+|DCGM_.+|node_.+"})";
  std::string interval = "15s";
  std::string config;
  std::string hash;
  int limit = 10;
};

ExitStatus RunCardinality(const CardinalityArguments& arguments, bool json, const Console& console);
ExitStatus RunExplain(const SourceArguments& sources, const ExplainArguments& arguments, bool json,
                      const Console& console);
ExitStatus RunDoctor(const SourceArguments& sources, const DoctorArguments& arguments, bool json,
                     const Console& console);
ExitStatus RunTopo(const SourceArguments& sources, const TopoArguments& arguments, bool json,
                   const Console& console);
ExitStatus RunCollect(const CollectArguments& arguments, bool json, const Console& console);
ExitStatus RunInspect(const SourceArguments& arguments, bool json, const Console& console);
// The value of --fault.
Result<CauseId> ParseCause(const std::string& name);
ExitStatus RunSim(SimArguments arguments, bool json, const Console& console);
ExitStatus RunDemo(bool json, const Console& console);
ExitStatus RunLiveDemo(const DemoArguments& arguments, bool json, const Console& console);
ExitStatus RunAgent(const AgentArguments& arguments, bool json, const Console& console);
ExitStatus RunServe(const ServeArguments& arguments, bool json, const Console& console);

}  // namespace walkdown::inline cli
