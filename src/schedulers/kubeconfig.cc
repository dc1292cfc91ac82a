#include "schedulers/kubeconfig.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <cstdlib>

#include "base/disk.h"
#include "base/text.h"
#include "config/yaml_fields.h"
#include "formats/tree.h"
#include "process/command.h"

namespace walkdown::inline schedulers {
namespace {

using Node = YAML::Node;

struct ApiAccess {
  HttpSettings http{.timeout = 15s};
  std::string token;
  std::string token_file;
  std::vector<std::string> token_command;
};

std::string TextOf(const Node& map, const std::string& key) { return map[key].as<std::string>(""); }

class KubeconfigReader : public YamlFields {
 public:
  explicit KubeconfigReader(const std::string& path)
      : YamlFields(path), folder_(path.substr(0, path.rfind('/') + 1)) {}

  void Read(const Node& root, const std::string& chosen, ApiAccess& access) {
    const Node context = Named(root, "context", chosen.empty() ? TextOf(root, "current-context") : chosen);
    const Node cluster = Named(root, "cluster", TextOf(context, "cluster"));
    const Node user = Named(root, "user", TextOf(context, "user"));
    access.http.url = TextOf(cluster, "server");
    if (access.http.url.empty()) Fail(root, "expected the cluster's server");
    access.http.trust_anyone = cluster["insecure-skip-tls-verify"].as<bool>(false);
    access.http.tls_server_name = TextOf(cluster, "tls-server-name");
    if (access.http.tls_server_name.find_first_of("/?#@ ") != std::string::npos)
      Fail(cluster, "expected a host's name as tls-server-name");
    access.http.ca = Pem(cluster, "certificate-authority");
    access.http.certificate = Pem(user, "client-certificate");
    access.http.key = Pem(user, "client-key");
    access.token = TextOf(user, "token");
    if (user["tokenFile"]) access.token_file = Beside(TextOf(user, "tokenFile"));
    if (user["exec"].IsDefined() && user["exec"].IsMap()) access.token_command = Plugin(user["exec"]);
    if (user["auth-provider"] || user["as"])
      Fail(user,
           "expected a token, a certificate or exec: auth-provider and impersonation are not supported");
  }

 private:
  Node Named(const Node& root, const std::string& kind, const std::string& name) {
    for (const Node& entry : root[kind + "s"]) {
      if (TextOf(entry, "name") == name && entry[kind]) return entry[kind];
    }
    Fail(root, fmt::format(R"(there is no {} "{}")", kind, Excerpt(name)));
    return Node(YAML::NodeType::Map);
  }

  std::string Beside(const std::string& path) const { return path.starts_with('/') ? path : folder_ + path; }

  std::string Pem(const Node& map, const std::string& key) {
    std::string pem;
    if (const Node data = map[key + "-data"]) {
      if (!absl::Base64Unescape(Scalar(data), &pem)) Fail(data, "expected base64");
    } else if (map[key]) {
      pem = Checked(map[key], ReadWholeFile(Beside(TextOf(map, key))));
    }
    return pem;
  }

  std::vector<std::string> Plugin(const Node& exec) {
    std::vector<std::string> command{
        "env",
        fmt::format(
            R"(KUBERNETES_EXEC_INFO={{"apiVersion":"{}","kind":"ExecCredential","spec":{{"interactive":false}}}})",
            TextOf(exec, "apiVersion"))};
    for (const Node& variable : exec["env"])
      command.push_back(TextOf(variable, "name") + "=" + TextOf(variable, "value"));
    const std::string program = TextOf(exec, "command");
    if (program.empty()) Fail(exec, "expected a command");
    command.push_back(program.contains('/') ? Beside(program) : program);
    for (const Node& argument : exec["args"]) command.push_back(Scalar(argument));
    return command;
  }

  std::string folder_;
};

Result<ApiAccess> AccessOf(const SchedulerSettings& settings) {
  ApiAccess access;
  if (!settings.kubeconfig.empty()) {
    TRY_ASSIGN(const std::string text, ReadWholeFile(settings.kubeconfig));
    KubeconfigReader reader(settings.kubeconfig);
    TRY(reader.Parse(text, [&](const Node& root) { reader.Read(root, settings.context, access); }));
    return {access};
  }
  const char* const host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* const port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr)
    return Failure(ErrorKind::kUsage, "walkdown is not running in a pod, so give a kubeconfig",
                   "remediation");
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  access.http.url = std::string_view(host).contains(':') ? fmt::format("https://[{}]:{}", host, port)
                                                         : fmt::format("https://{}:{}", host, port);
  access.http.ca_file = folder + "ca.crt";
  access.token_file = folder + "token";
  return access;
}

Result<std::string> TokenFor(const ApiAccess& access) {
  if (!access.token_file.empty()) return ReadWholeFile(access.token_file);
  if (access.token_command.empty()) return access.token;
  const CommandResult ran = RunCommand(access.token_command, 30s);
  const Result<Tree> credential = ParseJson(ran.output);
  std::string token = credential ? credential->Root()["status"]["token"].Text() : "";
  if (!token.empty()) return token;
  return Failure(
      ErrorKind::kDenied,
      "its credential plugin " + (ran.probe.detail.empty() ? "printed no token" : ran.probe.detail),
      "kubeconfig");
}

}  // namespace

Result<HttpSend> KubernetesClient(const SchedulerSettings& settings) {
  const Result<ApiAccess> access = AccessOf(settings);
  TRY(access);
  const Result<HttpSend> send = MakeHttpClient(access->http);
  if (!send) return send;
  // Tokens are rotated, so one that is refused is fetched again for the next request.
  return [access = *access, send = *send,
          token = std::string()](HttpRequest request) mutable -> Result<HttpResponse> {
    if (token.empty()) {
      TRY_ASSIGN(const std::string fresh, TokenFor(access));
      token = Printable(Trim(fresh));
    }
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    Result<HttpResponse> response = send(request);
    if (response && response->status == 401) token.clear();
    return response;
  };
}

}  // namespace walkdown::inline schedulers
