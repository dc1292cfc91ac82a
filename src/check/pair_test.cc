#include "check/pair_test.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "check/perftest_runs.h"
#include "collect/collector.h"
#include "formats/tree.h"

namespace walkdown::inline check {
namespace {

// A connection opens with the token, one of these, and for perftest the position of its port in the order.
constexpr char kForFlows = 'F';
constexpr char kForPerftest = 'P';
constexpr char kYourTurn = 'T';
constexpr char kHello = 'H';
// perftest listens this far above the pair's own port.
constexpr std::uint16_t kPerftestPortOffset = 1024;
constexpr std::size_t kMostConnections = 2048;

PerftestEnd PerftestEndOf(const std::string& root, const std::string& rdma_port, const PairMember& server) {
  return {root, rdma_port, static_cast<std::uint16_t>(server.end.port + kPerftestPortOffset)};
}

// Answers the partner's connections until it is destroyed.
class PairListener {
 public:
  PairListener(const PairOrder& order, std::string root, Descriptor socket)
      : order_(order), root_(std::move(root)), socket_(std::move(socket)) {}

  void Start() {
    acceptor_ = std::jthread([this](const std::stop_token& stop) {
      std::list<Descriptor> connections;
      std::vector<std::jthread> threads;
      while (!stop.stop_requested() && threads.size() < kMostConnections) {
        if (Descriptor connection = AcceptWithin(socket_, 20ms))
          threads.emplace_back(
              [this, &own = connections.emplace_back(std::move(connection))] { Answer(own); });
      }
      for (const Descriptor& connection : connections) ::shutdown(*connection, SHUT_RDWR);
    });
  }

  // It gives up on a partner that has not been heard in time.
  void AwaitTurn(Duration began) const {
    while (!turn_ && SteadyTime() - began < (heard_ ? order_.Deadline() : order_.patience))
      std::this_thread::sleep_for(10ms);
  }

 private:
  void Answer(const Descriptor& connection) {
    const std::string opening = ReceiveBytes(connection, order_.token.size() + 2);
    if (opening.size() != order_.token.size() + 2 || !opening.starts_with(order_.token)) return;
    heard_ = true;
    const char purpose = opening[order_.token.size()];
    const std::size_t port = static_cast<unsigned char>(opening.back());
    if (purpose == kForFlows) SinkFlows(connection);
    if (purpose == kForPerftest && port < order_.rdma_ports.size())
      ServePerftest(PerftestEndOf(root_, order_.rdma_ports[port], order_.own));
    ::shutdown(*connection, SHUT_RDWR);
    if (purpose == kYourTurn) turn_ = true;
  }

  const PairOrder& order_;
  std::string root_;
  Descriptor socket_;
  std::atomic<bool> heard_ = false;
  std::atomic<bool> turn_ = false;
  std::jthread acceptor_;
};

class PairSender {
 public:
  PairSender(const PairOrder& order, const std::string& root, Results& results)
      : order_(order), root_(root), results_(results) {}

  // Fails when the partner never listened.
  Result<void> Run(Duration began) {
    Result<Descriptor> hello = Open(kHello);
    for (; !hello && SteadyTime() - began < order_.patience; hello = Open(kHello))
      std::this_thread::sleep_for(50ms);
    if (!hello && hello.error().kind == ErrorKind::kNotFound)
      return Failure(ErrorKind::kUnavailable, order_.partner.host + " did not listen in time");
    if (!hello) {
      AddTransfer({}, 0, {});
      return {};
    }
    if (order_.rdma_ports.empty()) SendOverTcp();
    for (std::size_t port = 0; port < order_.rdma_ports.size(); ++port) SendOverRdma(port);
    if (const Result<Descriptor> turn = Open(kYourTurn)) ReceiveBytes(*turn, 1);
    return {};
  }

 private:
  Result<Descriptor> Open(char purpose, std::size_t port = 0, std::uint16_t from = 0) const {
    Result<Descriptor> socket = ConnectOverTcp({order_.own.end.ip, from}, order_.partner.end);
    if (socket) SendBytes(*socket, order_.token + purpose + static_cast<char>(port));
    return socket;
  }

  void AddTransfer(const std::string& rdma_port, double speed, const std::vector<std::string>& routers) {
    Sink& sink = results_.sink();
    const auto nic = [&](const PairMember& member) {
      return sink.Ref({.kind = RefKind::kNic,
                       .device = member.host,
                       .name = rdma_port,
                       .netdev = rdma_port.empty() ? member.interface : ""},
                      0);
    };
    TransferDetail transfer{nic(order_.partner), !rdma_port.empty(), speed};
    for (const std::string& router : routers)
      transfer.hops.push_back(sink.Ref({.kind = RefKind::kSwitch, .device = router}, 0));
    sink.Add<TransferDetail>({transfer, nic(order_.own)});
  }

  // A flow that lags is timed again on the same connection, and so on the same path.
  void SendOverTcp() {
    constexpr double kLagging = 0.8;
    struct TimedFlow {
      std::vector<std::string> routers;
      Result<Descriptor> socket;
      double speed = 0;
    };
    std::vector<TimedFlow> flows;
    const Duration until = SteadyTime() + (order_.Deadline() - order_.patience) / 3;
    while (std::ssize(flows) < order_.flows && SteadyTime() < until) {
      const std::uint16_t from = FreeTcpPort();
      TimedFlow& flow = flows.emplace_back();
      if (order_.traces) flow.routers = TraceTcp({order_.own.end.ip, from}, order_.partner.end);
      flow.socket = Open(kForFlows, 0, from);
      if (flow.socket) flow.speed = TimeFlow(*flow.socket);
    }
    const double best = std::ranges::max_element(flows, {}, &TimedFlow::speed)->speed;
    for (TimedFlow& flow : flows) {
      if (flow.speed > 0 && flow.speed < kLagging * best && SteadyTime() < until)
        flow.speed = std::max(flow.speed, TimeFlow(*flow.socket));
      AddTransfer({}, flow.speed, flow.routers);
    }
  }

  void SendOverRdma(std::size_t port) {
    const std::string& name = order_.rdma_ports[port];
    for (int flow = 0; flow < order_.flows; ++flow) {
      const Result<Descriptor> server = Open(kForPerftest, port);
      if (!server) return;
      const CommandResult ran =
          RunPerftest(PerftestEndOf(root_, name, order_.partner), order_.partner.end.ip);
      const Observations said = results_.Parse(ran.probe.command, ran.output + ran.errors);
      // The next server needs this one's port.
      ReceiveBytes(*server, 1);
      if (!said.speeds.empty()) {
        AddTransfer(name, said.speeds.front().detail.bytes_per_second, {});
        continue;
      }
      // A transfer that broke off is a result, and a program that did not start is none.
      if (!said.events.empty()) AddTransfer(name, 0, {});
      if (said.events.empty()) results_.NoteFailure(NodeTest::kBetweenHosts, ran);
      return;
    }
  }

  const PairOrder& order_;
  const std::string& root_;
  Results& results_;
};

// It tells a host that cannot fill its link from a link that is slow.
void TimeTcpLoopback(Results& results) {
  const Result<Descriptor> listener = ListenOnTcp({"127.0.0.1"});
  const Result<Descriptor> sender =
      IfOk(listener, [&] { return ConnectOverTcp({"127.0.0.1"}, {"127.0.0.1", PortOfSocket(*listener)}); });
  if (!sender) return;
  const std::jthread receiver([connection = AcceptWithin(*listener, 1s)] { SinkFlows(connection); });
  for (int run = 0; run < 2; ++run)
    results.sink().Add<SpeedDetail>({{NodeTest::kTcpLoopback, TimeFlow(*sender)}, results.host()});
  ::shutdown(**sender, SHUT_RDWR);
}

}  // namespace

Duration PairOrder::Deadline() const {
  return patience + 30s + flows * (rdma_ports.empty() ? Duration(2s) : Duration(8s) * std::ssize(rdma_ports));
}

std::string ToArgument(const PairOrder& order) {
  const auto member = [](const PairMember& one) {
    return nlohmann::json{
        {"host", one.host}, {"interface", one.interface}, {"ip", one.end.ip}, {"port", one.end.port}};
  };
  return nlohmann::json{{"own", member(order.own)},
                        {"partner", member(order.partner)},
                        {"token", order.token},
                        {"round", order.round},
                        {"first", order.first},
                        {"flows", order.flows},
                        {"traces", order.traces},
                        {"rdma_ports", order.rdma_ports},
                        {"patience", Seconds(order.patience)}}
      .dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

Result<PairOrder> ParsePairOrder(const std::string& argument) {
  TRY_ASSIGN(const Tree tree, ParseJson(argument));
  const Value root = tree.Root();
  const auto number = [](Value value) { return static_cast<std::uint16_t>(value.Integer().value_or(0)); };
  const auto member = [&](Value one) {
    return PairMember{one["host"].Text(), one["interface"].Text(), {one["ip"].Text(), number(one["port"])}};
  };
  PairOrder order{.own = member(root["own"]),
                  .partner = member(root["partner"]),
                  .token = root["token"].Text(),
                  .round = number(root["round"]),
                  .first = number(root["first"]) == 1,
                  .flows = number(root["flows"]),
                  .traces = number(root["traces"]) == 1,
                  .patience = FromSeconds(root["patience"].Number().value_or(0))};
  for (const Value port : root["rdma_ports"].Items()) order.rdma_ports.push_back(port.Text());
  if (order.own.end.ip.empty() || order.partner.end.ip.empty() || order.token.empty() || order.flows == 0)
    return Failure(ErrorKind::kUsage, "the request is from another version of walkdown", "--pair");
  return order;
}

Result<ResultFiles> RunPairTest(const PairOrder& order, const std::string& root) {
  const Duration began = SteadyTime();
  Results results(order.own.host, fmt::format("round-{}", order.round));
  TRY_ASSIGN(Descriptor socket, ListenOnTcp(order.own.end));
  if (order.rdma_ports.empty()) TimeTcpLoopback(results);
  PairListener listener(order, root, std::move(socket));
  listener.Start();
  if (!order.first) listener.AwaitTurn(began);
  TRY(PairSender(order, root, results).Run(began));
  if (order.first) listener.AwaitTurn(began);
  return results.Finish();
}

}  // namespace walkdown::inline check
