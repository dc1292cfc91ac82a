#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/database.h"

namespace walkdown::inline store {

struct Document {
  std::string kind;
  std::string key;
  std::string group;      // For finding several at once.
  std::int64_t rank = 0;  // Their order.
  std::string body;       // JSON. Putting an empty one deletes the document.
};

struct Listing {
  std::string kind;
  std::string group;  // A pattern, in which * stands for anything.
  std::int64_t from = std::numeric_limits<std::int64_t>::min();
  std::int64_t before = std::numeric_limits<std::int64_t>::max();
  std::int64_t limit = -1;
};

// A counter that writers who share a store agree by. One that was never set is at zero.
struct Turn {
  std::string counter;
  std::int64_t expected = 0;
  std::int64_t next = 0;
};

// Incidents, the fleet and other small things that change, in a file of their own so that the size of the
// telemetry never holds them up. Any thread may call.
class StateStore {
 public:
  Result<void> Open(const std::string& path, bool fsync);
  Result<void> Connect(const PostgresPlace& place);

  // All or nothing.
  Result<void> Put(std::span<const Document> documents);
  Result<void> Put(const Document& document) { return Put(std::span(&document, 1)); }
  // Puts them and moves the counter, unless it is not as expected.
  Result<bool> PutIf(const Turn& turn, std::span<const Document> documents);
  Result<std::int64_t> Counted(const std::string& counter);
  // Gives it the next rank of its kind. No reader sees it before all those of lower ranks.
  Result<void> Append(Document document);
  Result<std::optional<Document>> Get(std::string_view kind, std::string_view key);
  // The highest rank first.
  Result<std::vector<Document>> List(const Listing& listing);
  // Those whose keys start with the prefix.
  Result<std::vector<Document>> Starting(std::string_view kind, const std::string& prefix);
  Result<void> DropBelow(std::string_view kind, std::int64_t rank);

  // Mends damage that was met, and after a write that failed sees whether the next would.
  Result<void> Tend();
  StoreCondition& condition() { return condition_; }

 private:
  Result<void> Change(const std::function<Result<void>()>& work);
  Result<void> Adopt(Result<Database> database);
  Result<void> Write(std::span<const Document> documents);
  Result<std::vector<Document>> Select(std::string_view sql, std::initializer_list<Argument> arguments);

  StoreCondition condition_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace walkdown::inline store
