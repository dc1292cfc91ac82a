#pragma once

#include <optional>

#include "export/encode/encoded_batch.h"

namespace walkdown::inline exporting {

// What a full spool gives up, in order. Each takes in those before it.
enum class Shed : std::uint8_t {
  kNothing,
  kSamples,  // With steps, collectives and traffic, which are as many and as easy to do without.
  kRelayed,  // The logs and traces of other programs.
  kAll,      // Events, errors, dumps and inventories too.
};

// What is left of the batch. Empty when nothing is.
std::optional<EncodedBatch> LeftOf(const EncodedBatch& encoded_batch, Shed shed);

}  // namespace walkdown::inline exporting
