#include "runs/record/run_context.h"

#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <random>

#include "base/host_fs.h"
#include "base/redact.h"
#include "base/text.h"
#include "collect/host_files.h"
#include "collect/job/process_context.h"

namespace walkdown::inline runs {
namespace {

std::string RandomHex(int words) {
  std::random_device source;
  std::string hex;
  while (words-- > 0) hex += fmt::format("{:08x}", source());
  return hex;
}

// "git@example.com:team/repo.git", or a URL that may hold a token.
std::string WebAddressOf(std::string_view remote) {
  std::string place(remote.contains("://") ? After(remote, "://") : remote);
  place.erase(0, place.substr(0, place.find('/')).rfind('@') + 1);
  if (const std::size_t colon = place.find(':'); !remote.contains("://") && colon != std::string::npos)
    place[colon] = '/';
  if (place.ends_with(".git")) place.resize(place.size() - 4);
  return place.contains('/') && !place.starts_with('/') ? "https://" + place : "";
}

// It still leads to the page.
std::string LinkWithoutSecrets(std::string_view url) {
  std::string link = Redact(url);
  const std::string credentials = fmt::format("{}@", kRedacted);
  if (const std::size_t at = link.find(credentials); at != std::string::npos)
    link.erase(at, credentials.size());
  return link;
}

void AddLinks(const Variables& variables, TestRun& run) {
  const auto get = [&](const char* name) { return variables.contains(name) ? variables.at(name) : ""; };
  std::string project = get("CI_PROJECT_URL").empty() ? WebAddressOf(get("BUILDKITE_REPO") + get("GIT_URL"))
                                                      : get("CI_PROJECT_URL") + "/-";
  run.ci_url =
      get("CI_JOB_URL") + get("BUILDKITE_BUILD_URL") + (get("JENKINS_URL").empty() ? "" : get("BUILD_URL"));
  if (!get("GITHUB_REPOSITORY").empty() && !get("GITHUB_SERVER_URL").empty()) {
    project = fmt::format("{}/{}", get("GITHUB_SERVER_URL"), get("GITHUB_REPOSITORY"));
    run.ci_url = fmt::format("{}/actions/runs/{}", project, get("GITHUB_RUN_ID"));
  }
  run.ci_url = LinkWithoutSecrets(run.ci_url);
  if (!project.empty() && !run.commit.empty())
    run.commit_url = fmt::format("{}/commit/{}", LinkWithoutSecrets(project), run.commit);
}

// Those that name a place or a peer differ from run to run, and mean nothing by it.
bool AffectsSpeed(std::string_view name) {
  const bool tunes = name.starts_with("NCCL_") || name.starts_with("TORCH_NCCL_") ||
                     name.ends_with("_NUM_THREADS") || name == "CUDA_VERSION" ||
                     name == "CUDA_LAUNCH_BLOCKING" || name == "PYTORCH_CUDA_ALLOC_CONF" ||
                     name == "NVIDIA_PYTORCH_VERSION";
  return tunes && !ContainsAny(name, {"_FILE", "_DIR", "_ID", "_PATH", "_PORT", "_ADDR"});
}

bool IsHex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace

Variables OwnVariables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry)
    variables.emplace(Before(*entry, "="), After(*entry, "="));
  return variables;
}

JobContext OwnJobContext() {
  HostFs fs("/");
  return ReadProcess(fs, ::getpid(), {}).process.context;
}

RunContext BeginRun(const std::string& test, const std::vector<std::string>& command,
                    const Variables& variables, Time now) {
  HostFs fs("/");
  const JobContext job = OwnJobContext();
  const std::string words = Join(command, "\n");
  RunContext context{
      .run = {.id = fmt::format("{}-{}", FormatTime("%Y%m%d-%H%M%S", now), RandomHex(1)),
              .test = test,
              .command_hash = fmt::format("{:08x}", XXH3_64bits(words.data(), words.size()) >> 32U),
              .ci_job_id = job.ci_job_id,
              .test_run_id = job.test_run_id,
              .commit = job.commit,
              .branch = job.branch,
              .trace_id = RandomHex(4),
              .span_id = RandomHex(2),
              .start = now}};
  TestRun& run = context.run;
  AddLinks(variables, run);
  for (const auto& [name, value] : variables) {
    if (AffectsSpeed(name))
      run.environment[Excerpt(name)] = Excerpt(
          ContainsAny(name, {"_VERSION", "_NUM_THREADS", "_ALLOC_CONF"}) ? value : Redacted(name, value),
          200);
    if (const std::vector<std::string_view> fields = Split(value, '-');
        name == "TRACEPARENT" && fields.size() == 4 && IsHex(fields[1], 32) && IsHex(fields[2], 16))
      std::tie(run.trace_id, context.parent_span) = std::pair(fields[1], fields[2]);
  }
  run.environment["kernel"] = fs.Text("proc/sys/kernel/osrelease");
  const std::string cpus = fs.Text("proc/cpuinfo");
  run.hardware["CPU"] =
      Trim(After(Before(After(cpus, cpus.contains("model name") ? "model name" : "CPU part"), "\n"), ":"));
  run.hardware["CPUs"] = std::to_string(::sysconf(_SC_NPROCESSORS_ONLN));
  return context;
}

}  // namespace walkdown::inline runs
