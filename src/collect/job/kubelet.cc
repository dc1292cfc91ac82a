// Which container the kubelet gave each GPU to, from its pod-resources API:
//
//     ListPodResourcesResponse { pod_resources = 1 { name = 1, namespace = 2, containers = 3 {
//         name = 1, devices = 2 { resource_name = 1, device_ids = 2 },
//         dynamic_resources = 5 { claim_resources = 4 { driver_name = 2, device_name = 4 } } } } }
#include "collect/job/kubelet.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "base/text.h"
#include "collect/host_links.h"
#include "collect/registry.h"
#include "formats/pattern.h"
#include "formats/stream/protobuf.h"
#include "net/grpc_client.h"

/// @collectors `kubelet`
/// Every 10 s it asks the pod-resources socket for the GPUs of device plugins, also GKE's, and of NVIDIA's
/// and AMD's DRA drivers. It is tested on a stand-in gRPC server.

namespace walkdown::inline collect {
namespace {

constexpr std::string_view kSocket = "var/lib/kubelet/pod-resources/kubelet.sock";

// Each occurrence of one field of a message.
std::vector<std::string_view> Field(std::string_view message, unsigned number) {
  std::vector<std::string_view> values;
  protozero::pbf_reader in(message.begin(), message.size());
  while (in.next(number)) values.push_back(TakeBytes(in));
  return values;
}

std::string Text(std::string_view message, unsigned number) {
  const std::vector<std::string_view> values = Field(message, number);
  return values.empty() ? "" : std::string(values.back());
}

// GKE's plugin names a GPU by its device file: "nvidia0", "nvidia0/vgpu1" or "nvidia0/gi3".
std::string DeviceOfPlugin(std::string_view id) {
  return std::string(id.starts_with("nvidia") ? Before(id, "/") : id);
}

// The device file of a GPU that was claimed through DRA, or nothing for another device. NVIDIA's driver
// writes "gpu-MINOR" or "gpu-MINOR-mig-...", and AMD's "gpu-CARD-RENDER".
std::string DeviceOfClaim(std::string_view claim) {
  static const Pattern kNvidiaClaim(R"(^gpu\.nvidia\.com gpu-(\d+)(?:-mig-.*)?$)");
  static const Pattern kAmdClaim(R"(^gpu\.amd\.com gpu-\d+-(\d+)$)");
  const std::string named = Text(claim, 2) + " " + Text(claim, 4);
  if (const auto minor = kNvidiaClaim.Find(named)) return fmt::format("nvidia{}", (*minor)[1]);
  if (const auto minor = kAmdClaim.Find(named)) return fmt::format("renderD{}", (*minor)[1]);
  return {};
}

void AddGrants(std::string_view pod, NodeFacts& facts) {
  for (const std::string_view container : Field(pod, 3)) {
    const JobContext context{
        .pod_namespace = Text(pod, 2), .pod = Text(pod, 1), .container = Text(container, 1)};
    for (const std::string_view devices : Field(container, 2)) {
      if (!ContainsAny(Text(devices, 1), {"nvidia.com/", "amd.com/", "habana.ai/"})) continue;
      for (const std::string_view id : Field(devices, 2))
        facts.grants.push_back({DeviceOfPlugin(id), context});
    }
    for (const std::string_view resource : Field(container, 5)) {
      for (const std::string_view claim : Field(resource, 4)) {
        if (std::string device = DeviceOfClaim(claim); !device.empty())
          facts.grants.push_back({std::move(device), context});
      }
    }
  }
}

class KubeletCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    const std::string path = fs().Path(FollowHostLinks(fs(), kSocket));
    if (::access(path.c_str(), W_OK) != 0) return KernelFailure(errno, path);
    if (!send_) send_ = MakeGrpcClient({.url = "unix:" + path, .timeout = 3s, .largest_answer = 16U << 20U});
    if (!*send_) return std::unexpected(send_->error());
    const Result<HttpResponse> answer = (**send_)({.path = "/v1.PodResourcesLister/List", .post = true});
    if (!answer || answer->status != 200)
      return Failure(ErrorKind::kUnreadable, answer ? Excerpt(answer->body, 200) : answer.error().message,
                     path);
    TRY_ASSIGN(NodeFacts facts, ReadPodResources(answer->body));
    IdentifyDeviceFiles(fs(), facts.grants);
    out.facts = std::move(facts);
    return {};
  }

 private:
  std::optional<Result<HttpSend>> send_;
};

}  // namespace

Result<NodeFacts> ReadPodResources(std::string_view answer) {
  NodeFacts facts;
  TRY(ReadProtobuf(answer, [&](const protozero::pbf_reader&) {
    for (const std::string_view pod : Field(answer, 1)) AddGrants(pod, facts);
  }));
  return facts;
}

void IdentifyDeviceFiles(HostFs& fs, std::vector<GpuGrant>& grants) {
  std::map<std::string, std::string> gpus;
  for (const std::string& address : fs.Names("proc/driver/nvidia/gpus")) {
    const std::string information = fs.Text(fmt::format("proc/driver/nvidia/gpus/{}/information", address));
    const auto field = [&](std::string_view key) { return Trim(Before(After(information, key), "\n")); };
    // The UUID is question marks until a process has opened the GPU.
    const std::string_view uuid = field("GPU UUID:");
    gpus[fmt::format("nvidia{}", field("Device Minor:"))] =
        uuid.empty() || uuid.contains('?') ? address : std::string(uuid);
  }
  for (GpuGrant& grant : grants) {
    if (const auto known = gpus.find(grant.device); known != gpus.end()) {
      grant.device = known->second;
    } else if (grant.device.starts_with("renderD")) {
      grant.device =
          std::string(FileName(fs.LinkTarget(fmt::format("sys/class/drm/{}/device", grant.device))));
    }
  }
}

constexpr CollectorInfo kKubeletCollector{
    .name = "kubelet", .make = MakeCollector<KubeletCollector>, .period = 10s, .watches = true};

}  // namespace walkdown::inline collect
