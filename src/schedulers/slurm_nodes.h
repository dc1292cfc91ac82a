#pragma once

#include "schedulers/scheduler.h"

namespace walkdown::inline schedulers {

struct SlurmNode {
  SchedulerNode node;
  std::string reservation;    // Ours, if it has one.
  bool needs_resume = false;  // Its drain is a stored plan's.
};

// From the output of `scontrol show node` and `scontrol show reservation`.
std::vector<SlurmNode> ReadSlurmNodes(std::string_view nodes, std::string_view reservations);

// The name of the reservation that carries a note, as `sinfo -T` shows it.
std::string ReservationNamed(std::string note);

}  // namespace walkdown::inline schedulers
