// Files that are posted as evidence, apart from the fleet.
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
                .received = now()};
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

Result<HttpReply> UploadRoutes::GetUploads(const HttpCall&, std::string_view) const {
  TRY_ASSIGN(const std::vector<Upload> all, uploads.List());
  const auto json = [](const Upload& upload) {
    return Json{{"id", upload.id},
                {"name", upload.name},
                {"group", TextOrNull(upload.group)},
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
