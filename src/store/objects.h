#pragma once

#include <memory>
#include <string>

#include "net/http_client.h"

namespace walkdown::inline store {

// Whole files by their paths, which are made of letters, digits and "._-/". Any thread may call.
class Objects {
 public:
  Objects() = default;
  Objects(const Objects&) = delete;
  Objects& operator=(const Objects&) = delete;
  virtual ~Objects() = default;

  // It is durable on return, and after a failure as it was or whole.
  virtual Result<void> Put(const std::string& path, std::string_view bytes) = 0;
  // Fails with kNotFound only when there is none.
  virtual Result<std::string> Get(const std::string& path) = 0;
  virtual Result<void> Delete(const std::string& path) = 0;
};

std::unique_ptr<Objects> ObjectsInFolder(std::string folder);
// `send` reaches a bucket, or a prefix in one.
std::unique_ptr<Objects> ObjectsInS3(HttpSend send);

}  // namespace walkdown::inline store
