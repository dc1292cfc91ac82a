#include "store/objects.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/disk.h"
#include "base/text.h"

namespace walkdown::inline store {
namespace {

class FolderObjects : public Objects {
 public:
  explicit FolderObjects(std::string folder) : folder_(std::move(folder)) {}

  Result<void> Put(const std::string& path, std::string_view bytes) override {
    const std::filesystem::path whole = folder_ / path;
    const std::filesystem::path own = whole.parent_path();
    std::error_code unknown;
    const bool fresh = !std::filesystem::exists(own, unknown);
    // Each by itself, since only the last of those that are made at once is closed to other users.
    std::filesystem::path made = folder_;
    Result<void> done = MakeFolder(made);
    for (const std::filesystem::path& name : std::filesystem::path(path).parent_path()) {
      if (done) done = MakeFolder(made /= name);
    }
    for (std::filesystem::path above = std::filesystem::path(path).parent_path();
         done && fresh && !above.empty();) {
      above = above.parent_path();
      done = SyncFolder(folder_ / above);
    }
    return done ? WriteDurably(own, whole.filename(), bytes) : done;
  }

  Result<std::string> Get(const std::string& path) override {
    if (std::error_code unknown; !std::filesystem::exists(folder_ / path, unknown) && !unknown)
      return Failure(ErrorKind::kNotFound, "there is no such file", path);
    return ReadWholeFile(folder_ / path);
  }

  Result<void> Delete(const std::string& path) override {
    std::error_code failure;
    std::filesystem::remove(folder_ / path, failure);
    if (failure) return Failure(ErrorKind::kUnavailable, failure.message(), folder_ / path);
    return {};
  }

 private:
  std::filesystem::path folder_;
};

class S3Objects : public Objects {
 public:
  explicit S3Objects(HttpSend send) : send_(std::move(send)) {}

  Result<void> Put(const std::string& path, std::string_view bytes) override {
    // Expect stays on: libcurl would sign the line that turns it off, and not send it.
    return Outcome(Call(path, {.post = true,
                               .body = std::string(bytes),
                               .headers = {"Content-Type: application/octet-stream"},
                               .method = "PUT"}));
  }

  Result<std::string> Get(const std::string& path) override { return Call(path, {}); }

  Result<void> Delete(const std::string& path) override {
    const Result<std::string> answer = Call(path, {.method = "DELETE"});
    return !answer && answer.error().kind == ErrorKind::kNotFound ? Result<void>() : Outcome(answer);
  }

 private:
  static Result<void> Outcome(const Result<std::string>& answer) {
    TRY(answer);
    return {};
  }

  // An error is <Error><Code>NoSuchKey</Code>…</Error>. A missing bucket is a 404 too.
  Result<std::string> Call(const std::string& path, HttpRequest request) const {
    request.path = "/" + path;
    Result<HttpResponse> response = send_(request);
    if (!response) return Failure(ErrorKind::kUnavailable, response.error().message, "S3");
    if (response->status < 300) return std::move(response->body);
    const std::string_view code = Before(After(response->body, "<Code>"), "<");
    const bool may_be_missing = code == "AccessDenied" && request.method.empty();
    return Failure(
        code == "NoSuchKey" ? ErrorKind::kNotFound : ErrorKind::kUnavailable,
        fmt::format("it answered {} {} for {}{}", response->status, Excerpt(code), path,
                    may_be_missing
                        ? ". The key needs s3:GetObject, and s3:ListBucket to learn that an object is missing"
                        : ""),
        "S3");
  }

  HttpSend send_;
};

}  // namespace

std::unique_ptr<Objects> ObjectsInFolder(std::string folder) {
  return std::make_unique<FolderObjects>(std::move(folder));
}

std::unique_ptr<Objects> ObjectsInS3(HttpSend send) { return std::make_unique<S3Objects>(std::move(send)); }

}  // namespace walkdown::inline store
