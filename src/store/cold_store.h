#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/objects.h"
#include "store/periods.h"
#include "store/record_store.h"
#include "store/state_store.h"

namespace walkdown::inline store {

// What has outlived the hot period. The objects are listed in the state store, so nothing ever lists a
// bucket. Each is written before its entry, and its source is dropped only after both. Any thread may call.
class ColdStore {
 public:
  ColdStore(StateStore& state, std::unique_ptr<Objects> objects)
      : state_(state), objects_(std::move(objects)) {}

  // `time` is what it ages by.
  Result<void> Keep(const std::string& path, std::string_view bytes, Time time);
  Result<std::string> Read(const std::string& path) { return objects_->Get(path); }
  // Empty when it is not kept.
  Result<std::optional<Time>> TimeOf(const std::string& path);
  Result<std::vector<std::string>> PathsUnder(const std::string& prefix);
  Result<void> Drop(const std::string& path);
  Result<void> Expire(Time before, const std::function<bool()>& go_on);

  // cold_rollups.cc. They join any that are there, and are read once their day is closed.
  Result<void> AddRollups(Time day, const std::string& device, const DeviceSeries& series);
  Result<void> CloseDay(Time day, const std::vector<std::string>& devices);
  Result<std::optional<Time>> NewestDay();
  Result<void> ReadRollups(const std::string& device, const Interval& window, DeviceSeries& into);

  // cold_spans.cc. It moves some of those stored before the time, and returns whether there were any.
  Result<bool> TakeSpans(RecordStore& records, Time before);
  // Only a trace, a job or a CI run finds them.
  Result<std::vector<Span>> Spans(const Search& search);

 private:
  // `entry` is a path, or for several objects their folder.
  static Document EntryOf(const std::string& entry, const std::vector<std::string>& paths, Time time);
  static Result<std::vector<std::string>> PathsOf(const Document& entry);
  Result<void> Erase(const Document& entry);
  // An object of ours is its format's line, and then zstd.
  Result<std::string> ReadPacked(const std::string& path, std::string_view format);

  StateStore& state_;
  std::unique_ptr<Objects> objects_;
};

}  // namespace walkdown::inline store
