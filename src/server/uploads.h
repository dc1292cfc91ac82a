#pragma once

#include <set>
#include <string>
#include <vector>

#include "live/stores.h"
#include "sources/bundle.h"
#include "sources/case.h"

namespace walkdown::inline server {

struct Upload {
  std::string id;  // A hash of its bytes, name, group and host.
  std::string name;
  std::string group;  // The uploads of one group are read together.
  std::string host;
  std::string timezone;
  Time received;
  std::uint64_t bytes = 0;
  std::set<std::string> jobs;
  std::string title;            // What a person calls it.
  std::string job;              // The one that is judged, unless a question names another.
  std::set<std::string> parts;  // The ids of its hosts, switches and GPUs, for a search.
};

// What a person may say of an upload later. What is unset stays.
struct Amendment {
  std::optional<std::string> title;
  std::optional<std::string> host;
  std::optional<std::string> timezone;
  std::optional<std::string> job;
};

// Files and archives that were posted as evidence. Each is kept as a bundle, which holds only what was read,
// and is read anew for each question, so the verdict is that of the files. Nothing here touches the live
// fleet.
class Uploads {
 public:
  Uploads(Stores& stores, const Settings& settings) : stores_(stores), settings_(settings) {}

  // Fills in the rest of `upload`, and returns how each file was read.
  Result<std::vector<SourceReport>> Add(Upload& upload, std::string_view bytes);
  // It holds for the rest of its group too.
  Result<void> Amend(const std::string& id, const Amendment& amendment);
  // The newest first.
  Result<std::vector<Upload>> List();
  // With the rest of its group.
  Result<Case> Read(const Upload& upload);
  Result<void> Remove(const std::string& id);

 private:
  Stores& stores_;
  const Settings& settings_;
  std::mutex mutex_;  // For changes.
};

// Fails when it unpacks to more than the limit, or none of it can be read.
Result<std::vector<Observations>> ReadPosted(std::string_view bytes, const std::string& name,
                                             std::uint64_t limit);

}  // namespace walkdown::inline server
