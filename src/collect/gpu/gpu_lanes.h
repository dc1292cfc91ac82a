#pragma once

#include <vector>

#include "collect/collector.h"
#include "collect/lane.h"

namespace walkdown::inline collect {

// Reads one GPU. Its facts name the GPU, from the first pass that finds out.
class GpuReader {
 public:
  GpuReader() = default;
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;
  virtual ~GpuReader() = default;

  // False when the driver says that the GPU is lost.
  virtual bool Read(Duration steady, CollectorOutput& out) = 0;
  // Frees what it holds in the driver.
  virtual void Close() {}
};

// Gives each GPU a thread, so that a call that hangs on one is evidence about it and holds up no other.
class GpuLanes {
 public:
  explicit GpuLanes(CollectorSetup setup) : setup_(std::move(setup)) {}

  void Add(std::shared_ptr<GpuReader> reader);
  bool empty() const { return gpus_.empty(); }
  void Collect(CollectorOutput& out);
  // Closes and drops every reader. False, with nothing done, while one is in a call.
  bool Close();

 private:
  struct Gpu {
    std::shared_ptr<GpuReader> reader;
    std::shared_ptr<bool> found = std::make_shared<bool>(true);
    Lane lane;
    NodeFacts facts;
    LabelSet labels;
    Duration started{};
    bool lost = false;
    Every report{10min};  // An event counts only while it is within a diagnosis's window.
  };

  static void Start(Gpu& gpu, Duration steady, Time now);
  void ReportSilence(Duration steady, CollectorOutput& out);

  CollectorSetup setup_;
  std::vector<Gpu> gpus_;
};

}  // namespace walkdown::inline collect
