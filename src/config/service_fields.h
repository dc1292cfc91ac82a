#pragma once

#include <type_traits>

#include "config/file_reader.h"
#include "config/prices.h"
#include "config/yaml_fields.h"
#include "net/address.h"
#include "net/http_client.h"
#include "net/http_server.h"

namespace walkdown::inline config {

// The fields that the server's and the agent's files have in common. Paths are relative to the file.
class ServiceFields : public YamlFields {
 public:
  ServiceFields(const std::string& path, const FileReader& read)
      : YamlFields(path), folder_(path.substr(0, path.rfind('/') + 1)), read_(read) {}

  std::string PathAt(const YAML::Node& node);
  Reader Path(std::string& into);
  Reader Url(std::string& into);
  Reader Positive(std::optional<double>& into);
  Reader Share(double& into);
  Reader PriceList(Prices& into);
  // A file with one token on each line, so that a new one can stand beside the old for a while.
  Reader Secrets(std::vector<std::string>& into);
  Reader Tls(std::optional<TlsFiles>& into);
  Reader Headers(HttpSettings& into);
  // token_file, ca_file and timeout.
  Table ClientFields(HttpSettings& http);
  // Those, with url and headers, and any more.
  void ReadClient(const YAML::Node& node, HttpSettings& http, const Table& more = {});
  // The words of the file that the node names.
  std::vector<std::string> SecretsAt(const YAML::Node& node);

  Reader Address(auto& into) {
    return [this, &into](const YAML::Node& node) {
      if constexpr (std::is_same_v<decltype(into), ListenAddress&>) NoteDefault(ToString(into));
      into = Checked(node, ParseListenAddress(Scalar(node)));
    };
  }

 private:
  std::string folder_;
  const FileReader& read_;
};

}  // namespace walkdown::inline config
