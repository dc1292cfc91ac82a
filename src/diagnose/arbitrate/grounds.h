// Whether a suspect can account for a slowdown: by its mechanism, its size, its place and its course.
#pragma once

#include <optional>

#include "diagnose/arbitrate/ruling.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline diagnose {

// What the timings say about the suspect's place: its host or rank is late, or transfers through it are slow.
const Late* Localised(const RuleInput& input, const Suspect& suspect);

// Adds to the ruling each ground that the evidence gives. It is one of `suspects`, which share a false-alarm
// rate.
void AddGrounds(const RuleInput& input, std::size_t suspects, Ruling& ruling);

// Whether it would be worth naming even if something else made most of the slowdown.
bool MayHarmAlone(const Ruling& ruling);
// The first ground on which it cannot be the slowdown's cause.
std::optional<Reason> Objection(const Ruling& ruling);

// A suspect that only fits the time gives way to one that is shown to make the slowdown.
void WeighRivals(const RuleInput& input, std::vector<Ruling>& rulings);

}  // namespace walkdown::inline diagnose
