#include "remediate/hook_repair_runner.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/disk.h"
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/tree.h"
#include "net/http_client.h"
#include "process/command.h"
#include "process/own_program.h"
#include "remediate/documents.h"

namespace walkdown::inline remediate {
namespace {

constexpr std::string_view kSuccess = "passed";
// A file of this name stands beside the outcome of such a task.
constexpr const char* kUndecided = "inconclusive";

// Empty when it succeeded.
std::string CallWebhook(Value task, Duration timeout, std::string& output) {
  HttpSettings settings{
      .url = task["url"].Text(),
      .headers = {"Content-Type: application/json", "Idempotency-Key: " + task["key"].Text()},
      .ca_file = task["ca_file"].Text(),
      .timeout = timeout};
  if (const std::string file = task["token_file"].Text(); !file.empty()) {
    const Result<std::string> token = ReadWholeFile(file);
    if (!token) return "failed: " + ToString(token.error());
    settings.headers.push_back("Authorization: Bearer " + std::string(Before(Trim(*token), "\n")));
  }
  const Result<HttpSend> send = MakeHttpClient(settings);
  const Result<HttpResponse> answer =
      IfOk(send, [&] { return (*send)({.post = true, .body = task["body"].Text()}); });
  if (!answer) return "failed: " + answer.error().message;
  output = answer->body;
  return answer->status / 100 == 2
             ? ""
             : fmt::format("failed: the webhook answered {} {}", answer->status, Excerpt(output));
}

void Perform(Value task, const std::string& folder) {
  constexpr std::size_t kMostOutput = std::size_t{16} << 20U;
  const Duration timeout = FromSeconds(task["timeout"].Number().value_or(0));
  std::vector<std::string> command;
  for (const Value argument : task["command"].Items()) command.push_back(argument.Text());
  CommandResult ran = command.empty() ? CommandResult() : RunCommand(command, timeout);
  std::string failure = command.empty() ? CallWebhook(task, timeout, ran.output) : ran.probe.detail;
  if (task["is_check"].Integer() == 1 && !failure.empty() && ran.exit_status != 1) {
    failure = "could not pass the node: " +
              (ran.output.empty() ? failure : Excerpt(SingleSpaced(Before(ran.output, "Checked")), 500));
    std::ignore = WriteDurably(folder, kUndecided, "");
  }
  std::ignore = WriteDurably(folder, "output", std::string_view(ran.output).substr(0, kMostOutput));
  // Without this file, the task counts as lost.
  std::ignore = WriteDurably(folder, "outcome", failure.empty() ? kSuccess : failure);
}

bool Exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

}  // namespace

HookRepairRunner::HookRepairRunner(const std::string& folder, Aids aids)
    : folder_(std::filesystem::absolute(folder)), aids_(std::move(aids)) {}

std::string HookRepairRunner::FolderOf(const Plan& plan) const {
  return fmt::format("{}/{}", folder_, plan.id);
}

std::string HookRepairRunner::TaskOf(const Plan& plan) const {
  return fmt::format("{}/{}-{}", FolderOf(plan), plan.actions.size(), ToString(plan.actions.back()));
}

Result<std::string> HookRepairRunner::SaveEvidence(const Plan& plan) {
  TRY_ASSIGN(auto files, aids_.evidence(plan));
  files.emplace("plan.json", Dump(PlanJson(plan)));
  Result<void> saved = MakeFolder(FolderOf(plan));
  for (const auto& [name, bytes] : files) {
    if (saved) saved = WriteDurably(FolderOf(plan), name, bytes);
  }
  TRY(saved);
  return FolderOf(plan);
}

Result<std::vector<std::string>> CommandFor(const Hook& hook, const Plan& plan) {
  const NodeFault& fault = plan.faults.front();
  const std::array values{plan.node,    fault.gpu, fault.part, fault.cause, std::to_string(plan.id),
                          plan.evidence};
  std::vector<std::pair<std::string, std::string>> fillings;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& value = values.at(i);
    const std::string name(kPlaceholders.at(i));
    // A monitor chose some of these, and a program such as ssh hands its arguments to a shell after all.
    const auto plain = [](char c) { return IsAlphanumeric(c) || std::string_view("._-:/~").contains(c); };
    const bool safe = name == "{evidence}" ||
                      (std::ranges::all_of(value, plain) && (value.empty() || IsAlphanumeric(value.front())));
    if (!safe && std::ranges::any_of(hook.command,
                                     [&](const std::string& argument) { return argument.contains(name); }))
      return Failure(ErrorKind::kUsage,
                     fmt::format(R"({} would be "{}", which is no plain name)", name, Excerpt(value)));
    fillings.emplace_back(name, value.empty() ? "unknown" : value);
  }
  std::vector<std::string> command;
  for (const std::string& argument : hook.command) command.push_back(absl::StrReplaceAll(argument, fillings));
  return command;
}

Result<void> HookRepairRunner::Start(const Plan& plan, const Hook& hook) {
  const std::string folder = TaskOf(plan);
  TRY(MakeFolder(folder));
  // A webhook's address is often its secret.
  ::chmod(folder.c_str(), S_IRWXU);
  const Result<std::vector<std::string>> command = CommandFor(hook, plan);
  if (!command) return WriteDurably(folder, "outcome", "was refused: " + command.error().message);
  const Json body{{"schema", "walkdown.remediation-action/1"},
                  {"action", ToString(plan.actions.back())},
                  {"plan", PlanJson(plan)},
                  {"ticket", TextOrNull(ReadWholeFile(FolderOf(plan) + "/ticket.md").value_or(""))}};
  const Json task{{"schema", "walkdown.remediation-task/1"},
                  {"command", *command},
                  {"is_check", hook.via && plan.actions.back() == Action::kLoadTest},
                  {"url", hook.url},
                  {"token_file", hook.token_file},
                  {"ca_file", hook.ca_file},
                  {"timeout", Seconds(hook.timeout)},
                  {"key", fmt::format("walkdown-{}-{}-{}", plan.opened.time_since_epoch().count(), plan.id,
                                      plan.actions.size())},
                  {"body", Dump(body)}};
  Result<void> written = WriteDurably(folder, "task.json", Dump(task));
  // If the claim outlasts a power cut, so must the way to it.
  for (const std::string& above : {FolderOf(plan), folder_}) {
    if (written) written = SyncFolder(above);
  }
  if (!written) return written;
  const CommandResult ran = RunCommand({OwnProgram(), "remediate", "perform", folder}, 30s);
  if (ran.probe.status != ProbeStatus::kOk)
    return Failure(ErrorKind::kUnavailable, "its process " + ran.probe.detail);
  return {};
}

TaskState HookRepairRunner::Poll(const Plan& plan) {
  using enum TaskState::Kind;
  const std::string folder = TaskOf(plan);
  if (!Exists(folder)) return {kNotStarted};
  const Result<File> lock = File::Lock(folder + "/lock");
  if (!lock) return {kRunning};
  if (const Result<std::string> outcome = ReadWholeFile(folder + "/outcome")) {
    if (Exists(folder + "/" + kUndecided)) return {kInconclusive, *outcome};
    return {*outcome == kSuccess ? kPassed : kFailed, *outcome};
  }
  return Exists(folder + "/claimed") ? TaskState{kLost, "was cut off, and its outcome is unknown"}
                                     : TaskState{kNotStarted};
}

void HookRepairRunner::KeepOnly(const std::function<bool(std::int64_t)>& wanted) const {
  for (const std::string& name : NamesIn(folder_)) {
    if (const std::optional<std::int64_t> id = ParseInt64(name); id && !wanted(*id))
      Remove(folder_ + "/" + name);
  }
}

Result<void> PerformTask(const std::string& folder) {
  TRY_ASSIGN(const std::string text, ReadWholeFile(folder + "/task.json"));
  TRY_ASSIGN(const Tree task, ParseJson(text));
  // The server takes a free lock for a hook that was cut off, so it is held to the end.
  TRY_ASSIGN(const File lock, File::Lock(folder + "/lock"));
  if (Exists(folder + "/claimed")) return {};
  TRY(WriteDurably(folder, "claimed", ""));
  if (::daemon(1, 0) != 0) return Failure(ErrorKind::kUnavailable, "no process can be started");
  Perform(task.Root(), folder);
  return {};
}

}  // namespace walkdown::inline remediate
