#pragma once

#include "schedulers/scheduler.h"

namespace walkdown::inline schedulers {

struct SlurmNode {
  SchedulerNode node;
  std::string reservation;    // Ours, if it has one.
  bool needs_resume = false;  // Its drain is a stored plan's.
  // The reservation with which a hook holds it. That leaves it free for a plan, which can repair it.
  std::string hooks_hold;
  std::string partitions;  // With a comma between them.
};

// Starts the name of such a reservation.
inline constexpr std::string_view kHooksHold = "walkdown_check_";

// From the output of `scontrol show node` and `scontrol show reservation`.
std::vector<SlurmNode> ReadSlurmNodes(std::string_view nodes, std::string_view reservations);

// The name of the reservation that carries a note, as `sinfo -T` shows it.
std::string ReservationNamed(std::string note);

}  // namespace walkdown::inline schedulers
