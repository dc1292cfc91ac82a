// Files that are posted as evidence, apart from the fleet.
#include <fmt/format.h>

#include "base/text.h"
#include "formats/tree.h"
#include "report/json_values.h"
#include "server/routes/route_groups.h"
#include "server/uploads.h"

namespace walkdown::inline server {

Result<HttpReply> UploadRoutes::PostEvidence(const HttpCall& call, std::string_view) const {
  const std::string name = call.Query("name");
  Upload upload{.name = name.empty() ? "upload" : name,
                .group = call.Query("group"),
                .host = call.Query("host"),
                .timezone = call.Query("timezone"),
                .received = now(),
                .title = call.Query("title"),
                .job = call.Query("job")};
  if (call.Header("content-type").starts_with("multipart/"))
    return Failure(ErrorKind::kUsage, "send the file itself as the body, as `curl --data-binary @FILE` does");
  TRY_ASSIGN(const std::vector<SourceReport> reports, uploads.Add(upload, call.body));
  return HttpReply{.status = 201,
                   .body = Dump({{"schema", "walkdown.upload/1"},
                                 {"id", upload.id},
                                 {"jobs", upload.jobs},
                                 {"explain", base_url() + "/api/v1/explain?upload=" + upload.id},
                                 {"sources", ArrayOf(reports, SourceJson)}})};
}

Result<HttpReply> UploadRoutes::PostAmendment(const HttpCall& call, std::string_view rest) const {
  constexpr std::size_t kLongest = 256;
  TRY_ASSIGN(const Tree body, ParseJson(call.body));
  Amendment amendment;
  const std::map<std::string, std::optional<std::string>*, std::less<>> fields{
      {"title", &amendment.title},
      {"host", &amendment.host},
      {"timezone", &amendment.timezone},
      {"job", &amendment.job}};
  for (const auto& [name, value] : body.Root().Members()) {
    const auto field = fields.find(name);
    if (field == fields.end())
      return Failure(ErrorKind::kUsage, "this route takes only title, host, timezone and job", Excerpt(name));
    if (value.Text().size() > kLongest)
      return Failure(ErrorKind::kUsage, fmt::format("expected at most {} bytes", kLongest), field->first);
    *field->second = Trim(value.Text());
  }
  TRY(uploads.Amend(std::string(rest), amendment));
  return HttpReply{.status = 204};
}

Result<HttpReply> UploadRoutes::GetUploads(const HttpCall&, std::string_view) const {
  TRY_ASSIGN(const std::vector<Upload> all, uploads.List());
  const auto json = [](const Upload& upload) {
    return Json{{"id", upload.id},
                {"name", upload.name},
                {"group", TextOrNull(upload.group)},
                {"title", TextOrNull(upload.title)},
                {"host", TextOrNull(upload.host)},
                {"timezone", TextOrNull(upload.timezone)},
                {"job", TextOrNull(upload.job)},
                {"received", Rfc3339(upload.received)},
                {"bytes", upload.bytes},
                {"jobs", upload.jobs}};
  };
  return HttpReply{.body = Dump({{"schema", "walkdown.uploads/1"}, {"uploads", ArrayOf(all, json)}})};
}

Result<HttpReply> UploadRoutes::DeleteUpload(const HttpCall&, std::string_view rest) const {
  TRY(uploads.Remove(std::string(rest)));
  return HttpReply{.status = 204};
}

}  // namespace walkdown::inline server
