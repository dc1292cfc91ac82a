#pragma once

#include <cstdint>

#include "model/catalogue/signal.h"
#include "wire/sample_batch.h"

namespace walkdown::inline exporting {

// The one sample that stands for several. It is timed at the newest, and a counter keeps that one's value.
class Fold {
 public:
  void Add(Summary summary, Sample sample);
  bool empty() const { return count_ == 0; }
  // A mean is the sum over `moments`. By default each sample was one. The fold is then empty.
  Sample Take(Summary summary, std::size_t moments = 0);

 private:
  Sample held_;
  std::uint32_t count_ = 0;
};

}  // namespace walkdown::inline exporting
