#include "config/store_fields.h"

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline config {
namespace {

void ReadS3(ServiceFields& yaml, const YAML::Node& node, HttpSettings& s3) {
  const auto credentials = [&](const YAML::Node& file) {
    const std::vector<std::string> words = yaml.SecretsAt(file);
    if (words.size() != 2) {
      yaml.Fail(file, "expected a file of two lines: the access key's id, and its secret");
      return;
    }
    s3.user = words.front();
    s3.password = words.back();
  };
  s3.s3_region = "us-east-1";
  yaml.ReadMap(node, {{"url", yaml.Url(s3.url)},
                      {"region", yaml.Text(s3.s3_region)},
                      {"credentials_file", credentials},
                      {"ca_file", yaml.Path(s3.ca_file)},
                      {"timeout", yaml.Length(s3.timeout)}});
  if (s3.url.empty() || s3.user.empty() || s3.s3_region.empty())
    yaml.Fail(node, "expected a bucket's url, its region and a credentials_file");
  yaml.Checked(node, MakeHttpClient(s3));
}

}  // namespace

YamlFields::Reader ClusterFields(ServiceFields& yaml, std::optional<ClusterConfig>& into) {
  return [&](const YAML::Node& node) {
    // PostgreSQL cuts a schema's name at 63 bytes.
    constexpr std::size_t kLongestName = 40;
    ClusterConfig& cluster = into.emplace();
    const auto client = [&](HttpSettings& http) {
      return [&](const YAML::Node& own) { yaml.ReadClient(own, http); };
    };
    yaml.ReadMap(
        node,
        {{"postgres", yaml.Text(cluster.postgres),
          "A libpq connection string. libpq's own variables and password file work too"},
         {"postgres_file",
          [&](const YAML::Node& file) { cluster.postgres = Join(yaml.SecretsAt(file), " "); },
          "A file that holds that string"},
         {"remote_write", client(cluster.write), "Where samples are written"},
         {"query", client(cluster.query),
          "Where samples are read. `url` is the address before `/api/v1/query`"},
         {"name", yaml.Text(cluster.name),
          "Tells clusters apart in one database and one sample store. Give each cluster its own `cold`"},
         {"advertise", yaml.Url(cluster.advertise),
          "This server's own URL, for the other servers. It is required when the server listens on every "
          "interface"},
         {"ca_file", yaml.Path(cluster.peers.ca_file), "The authority of the other servers' certificates"},
         {"lease", yaml.Length(cluster.lease),
          "How long a server may be silent before the others take its work. It is at least `3s`"}});
    if (cluster.postgres.empty() || cluster.write.url.empty() || cluster.query.url.empty()) {
      yaml.Fail(node, "expected postgres or postgres_file, remote_write and query");
      return;
    }
    const auto plain = [](char c) { return IsAlphanumeric(c) || c == '_'; };
    if (cluster.name.empty() || cluster.name.size() > kLongestName ||
        !std::ranges::all_of(cluster.name, plain))
      yaml.Fail(node["name"], "expected up to 40 letters, digits and underscores");
    if (cluster.lease < 3s) yaml.Fail(node["lease"], "expected at least 3s");
  };
}

YamlFields::Reader ColdFields(ServiceFields& yaml, ColdConfig& into) {
  return [&](const YAML::Node& node) {
    yaml.ReadMap(node, {{"folder", yaml.Path(into.folder), "In a cluster, every server must mount it"},
                        {"s3", [&](const YAML::Node& s3) { ReadS3(yaml, s3, into.s3); },
                         "A bucket. `credentials_file` has two lines: an access key's id and its secret"}});
    if (into.folder.empty() == into.s3.url.empty()) yaml.Fail(node, "expected either a folder or s3");
  };
}

}  // namespace walkdown::inline config
