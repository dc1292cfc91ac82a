#include "support/bench_server.h"

#include <unistd.h>
#include <filesystem>
#include <stdexcept>

namespace walkdown {

BenchServer::BenchServer(ServerConfig config)
    : now(std::chrono::sys_days(std::chrono::year(2026) / 3 / 2) + 13h + 50min), config_(std::move(config)) {
  config_.data = std::filesystem::temp_directory_path() / "walkdown-test-XXXXXX";
  config_.store.fsync = false;
  if (mkdtemp(config_.data.data()) == nullptr) throw std::runtime_error("no temporary folder");
  Crash();
}

BenchServer::~BenchServer() {
  running_.reset();
  Remove(config_.data);
}

void BenchServer::Crash() {
  running_ = std::make_unique<Running>();
  Result<std::unique_ptr<Monitor>> opened = Monitor::Open(
      config_, [this](const std::string& line) { logged.push_back(line); }, [this] { return now; });
  if (!opened) throw std::runtime_error(ToString(opened.error()));
  running_->monitor = std::move(*opened);
  running_->parts.emplace(
      monitor(), ServerParts::Surroundings{[this] { return now; },
                                           [this](const std::string& line) { logged.push_back(line); },
                                           [] { return "http://server"; }});
  if (const Result<void> ready = remediation().Open(running_->parts->reader, connect(), false); !ready)
    throw std::runtime_error(ToString(ready.error()));
}

HttpReply BenchServer::Call(HttpCall call) {
  call.headers.try_emplace("content-type", "application/x-protobuf");
  if (!token.empty()) call.headers.try_emplace("authorization", "Bearer " + token);
  if (!call.peer_user) call.peer_user = geteuid();
  const Admission admission = running_->parts->api.Admit(call);
  return admission.refusal ? *admission.refusal : running_->parts->api.Answer(call);
}

void BenchServer::Tick() {
  monitor().StoreTraffic(now);
  while (monitor().diagnosis_scheduler.RunOne(now)) continue;
  monitor().Maintain(now, [] { return true; });
}

void BenchServer::Step(LiveFleet& fleet) {
  now = fleet.now();
  fleet.Step([&](const LiveMessage& message) {
    if (message.target.empty()) {
      monitor().traffic.Receive(sender, message.body, now);
      return;
    }
    HttpCall call = CallTo("POST", message.target, message.body);
    if (message.json) call.headers["content-type"] = "application/json";
    if (const HttpReply reply = Call(std::move(call)); reply.status >= 300)
      throw std::runtime_error(message.target + ": " + reply.body);
  });
  Tick();
}

std::vector<Incident> BenchServer::Incidents() {
  std::vector<Incident> incidents = monitor().incidents.Recent();
  std::erase_if(incidents, [](const Incident& incident) { return !incident.root_cause; });
  return incidents;
}

}  // namespace walkdown
