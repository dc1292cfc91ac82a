// Whose work a process is, by its environment and its cgroup. Only the variables that are listed are kept.
#pragma once

#include <map>
#include <string>

#include "base/host_fs.h"
#include "model/observations/node_facts.h"

namespace walkdown::inline collect {

struct ProcessReading {
  LocalProcess process;  // With no name when it has ended.
  bool denied = false;   // Its environment is another user's.
  std::string container_id;
};

// `variables` are more than the built-in ones, each with the label that it gives.
ProcessReading ReadProcess(HostFs& fs, int pid, const std::map<std::string, std::string>& variables);

// Adds the names of the pod and the container, which the kubelet gives to the container's log.
void NameContainer(const HostFs& fs, const std::string& container_id, JobContext& context);

}  // namespace walkdown::inline collect
