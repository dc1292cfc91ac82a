// What the agent learns of jobs from a host's files, also from inside a container.
#include <dlfcn.h>

#include <csignal>

#include "collect/gpu/amd_processes.h"
#include "collect/gpu/host_library.h"
#include "collect/host_links.h"
#include "collect/job/kubelet.h"
#include "model/observations/placement.h"
#include "support/node.h"

namespace walkdown {
namespace {

class HostedJob : public OnNode {
 protected:
  void SetUp() override {
    OnNode::SetUp();
    for (const int index : {0, 1})
      given_.gpus.push_back({{.kind = RefKind::kGpu,
                              .name = fmt::format("GPU-a{}", index),
                              .pci = ParsePciAddress(index == 0 ? "0000:26:00.0" : "0000:46:00.0"),
                              .index = index}});
  }

  void Link(const std::string& path, const std::string& target) const {
    fs::create_directories((fs::path(folder_) / path).parent_path());
    fs::create_symlink(target, fs::path(folder_) / path);
  }

  // Of the one rank. -1 when it has none.
  int GpuOfRank(const std::vector<std::string>& environment) {
    SaveProcess(41, 1, environment);
    Restart(kProcessCollector, "");
    Pass(kProcessCollector);
    const NodeFacts node = Node();
    const LocalGpu* const gpu = PlaceRanks(node).at(0).gpu;
    return gpu == nullptr ? -1 : gpu->ref.index.value();
  }

  // The pods on each GPU, when the kubelet says this of a container.
  std::vector<std::string> PodsOnGpus(const std::string& resources) {
    NodeFacts node =
        ReadPodResources(Message(1, Message(1, "fit-0") + Message(3, Message(1, "main") + resources)))
            .value();
    HostFs host(folder_);
    IdentifyDeviceFiles(host, node.grants);
    node.gpus = given_.gpus;
    return {Shared(TenantsOf(node, node.gpus[0])).pod, Shared(TenantsOf(node, node.gpus[1])).pod};
  }

  // Of up to 127 bytes.
  static std::string Message(int field, const std::string& bytes) {
    return std::string{static_cast<char>(field * 8 + 2), static_cast<char>(bytes.size())} + bytes;
  }

  void SaveMinors() const {
    Save("proc/driver/nvidia/gpus/0000:26:00.0/information", "GPU UUID: \t GPU-a0\nDevice Minor: \t 1\n");
    Save("proc/driver/nvidia/gpus/0000:46:00.0/information", "GPU UUID: \t GPU-???\nDevice Minor: \t 0\n");
  }
};

TEST_F(HostedJob, APodsLogIsFollowedThroughTheKubeletsAbsoluteLink) {
  const std::string id(64, 'a');
  SaveProcess(41, 1, {"RANK=0", "WORLD_SIZE=2"}, "0::/kubepods.slice/cri-containerd-" + id + ".scope\n");
  Link("var/log", "/data/log");
  Link("data/log/containers/fit-0_ml_main-" + id + ".log", "/var/log/pods/ml_fit-0_1/main/0.log");
  Pass(kProcessCollector);
  EXPECT_THAT(ToString(Pass(kJobLogCollector).gap.value()), HasSubstr("leads to no file"));
  Save("data/log/pods/ml_fit-0_1/main/0.log",
       "2026-03-02T14:00:00.1Z stderr F [rank0]: torch.OutOfMemoryError: CUDA out of memory.\n");
  Wait(11s);
  const CollectorOutput collected = Pass(kJobLogCollector);
  EXPECT_FALSE(collected.gap);
  EXPECT_THAT(Lines(collected), Contains("agent_followed_logs 1"));
  EXPECT_EQ(collected.records.at(0).failures.at(0).detail.cause, "job.gpu_oom"_cause);
}

TEST_F(HostedJob, LinksStayUnderTheRootAndACircleEnds) {
  Link("a/up", "../../../../etc");
  Link("circle", "/circle");
  EXPECT_EQ(FollowHostLinks(HostFs(folder_), "a/up/hosts"), "etc/hosts");
  EXPECT_EQ(FollowHostLinks(HostFs(folder_), "circle"), "circle");
}

TEST_F(HostedJob, AVendorsLibraryIsLoadedFromTheHost) {
  Dl_info any{};
  ASSERT_NE(::dladdr(::dlsym(::dlopen("libz.so.1", RTLD_NOW), "zlibVersion"), &any), 0);
  const HostFs host(folder_);
  for (const auto& [root, name] : Files{{"run/nvidia/driver/", "libone.so.1"}, {"", "libtwo.so.1"}}) {
    EXPECT_EQ(LoadHostLibrary(host, name).error().kind, ErrorKind::kNotFound);
    Link(fmt::format("{}usr/lib64/{}", root, name), "/etc/alternatives/library");
    const std::string path = Save(root + "etc/alternatives/library", "damaged");
    EXPECT_THAT(LoadHostLibrary(host, name).error().message, StartsWith(name + " does not load"));
    fs::copy_file(any.dli_fname, path, fs::copy_options::overwrite_existing);
    EXPECT_NE(::dlsym(LoadHostLibrary(host, name).value(), "zlibVersion"), nullptr);
  }
}

TEST_F(HostedJob, AProgramThatTheHostLacksIsAbsentAndNotBroken) {
  const auto status = [](const std::string& words) {
    return RunCommand({"sh", "-c", R"(echo "$0" >&2; exit 127)", words}, 30s).probe.status;
  };
  EXPECT_EQ(status("chroot: failed to run command 'hl-smi': No such file or directory"),
            ProbeStatus::kAbsent);
  EXPECT_EQ(status("hl-smi: error while loading shared libraries: libc.so: No such file or directory"),
            ProbeStatus::kFailed);
}

TEST_F(HostedJob, AProgramsFailureShowsUnderAParentThatIgnoresItsChildren) {
  ASSERT_NE(std::signal(SIGCHLD, SIG_IGN), SIG_ERR);
  const CommandResult ran = RunCommand({"sh", "-c", "exit 3"}, 30s);
  EXPECT_EQ(ran.probe.status, ProbeStatus::kFailed);
  EXPECT_EQ(ran.exit_status, 3);
}

TEST_F(HostedJob, ALocalRankGivesItsGpuWhenTheJobSeesThemAll) {
  const auto gpu = [this](const std::vector<std::string>& visible) {
    std::vector<std::string> environment{"RANK=0", "WORLD_SIZE=2", "LOCAL_RANK=0", "LOCAL_WORLD_SIZE=2"};
    environment.insert(environment.end(), visible.begin(), visible.end());
    return GpuOfRank(environment);
  };
  EXPECT_EQ(gpu({}), 0);
  EXPECT_EQ(gpu({"ROCR_VISIBLE_DEVICES=0,1", "CUDA_VISIBLE_DEVICES=0,1"}), 0);
  EXPECT_EQ(gpu({"HIP_VISIBLE_DEVICES=1,0"}), 1);
  EXPECT_EQ(gpu({"HIP_VISIBLE_DEVICES=1,0", "ROCR_VISIBLE_DEVICES=1,0"}), 0);
  for (const std::string list : {"0", "0,0", "1,2", "GPU-a1,GPU-a0"})
    EXPECT_EQ(gpu({"ROCR_VISIBLE_DEVICES=" + list}), -1) << list;
  EXPECT_EQ(GpuOfRank({"SLURM_PROCID=3", "SLURM_STEP_NUM_TASKS=4", "SLURM_LOCALID=1",
                       "SLURM_STEP_TASKS_PER_NODE=2(x2)", "ROCR_VISIBLE_DEVICES=0,1"}),
            1);
}

TEST_F(HostedJob, AmdsDriverSaysWhichGpuARankIsOn) {
  HostFs host(folder_);
  ListAmdGpuUsers(host, given_.gpus);
  EXPECT_FALSE(given_.gpus[0].users);
  const std::string kfd = "sys/class/kfd/kfd/";
  Save({{kfd + "topology/nodes/0/gpu_id", "0\n"},
        {kfd + "topology/nodes/1/gpu_id", "501\n"},
        {kfd + "topology/nodes/1/properties", "simd_count 1216\nlocation_id 17920\ndomain 0\n"},
        {kfd + "topology/nodes/2/gpu_id", "502\n"},
        {kfd + "topology/nodes/2/properties", "simd_count 1216\nlocation_id 9728\ndomain 0\n"},
        {kfd + "proc/41/vram_501", "90000000000\n"},
        {kfd + "proc/41/vram_502", "4096\n"},
        {kfd + "proc/42/vram_501", "0\n"}});
  ListAmdGpuUsers(host, given_.gpus);
  EXPECT_THAT(given_.gpus[1].users.value(), ElementsAre(GpuUser{41, true}));
  EXPECT_EQ(GpuOfRank({"RANK=0", "WORLD_SIZE=2", "ROCR_VISIBLE_DEVICES=0"}), 1);
}

TEST_F(HostedJob, TheStepsDaemonNamesAJobWhoseCgroupDoesNot) {
  const std::string step = "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/";
  const auto job = [&] {
    SaveProcess(41, 1, {"SLURM_JOB_ID=1"}, "0::" + step + "user/task_0\n");
    Restart(kProcessCollector, "");
    Pass(kProcessCollector);
    return Node().processes.at(0).context.slurm_job_id;
  };
  EXPECT_EQ(job(), "1");
  Save("sys/fs/cgroup" + step + "slurm/cgroup.procs", "40\n");
  Save("proc/40/cmdline", std::string("slurmstepd: [4471.0]") + '\0');
  EXPECT_EQ(job(), "4471");
}

TEST_F(HostedJob, GkeNamesAGpuByItsDeviceFile) {
  const auto granted = [this](const std::string& id) {
    return PodsOnGpus(Message(2, Message(1, "nvidia.com/gpu") + Message(2, id)));
  };
  EXPECT_THAT(granted("nvidia0"), ElementsAre("", ""));
  SaveMinors();
  for (const std::string id : {"nvidia0", "nvidia0/vgpu1", "nvidia0/gi3"})
    EXPECT_THAT(granted(id), ElementsAre("", "fit-0")) << id;
  EXPECT_THAT(granted("nvidia1"), ElementsAre("fit-0", ""));
}

TEST_F(HostedJob, AGpuThatWasClaimedShowsItsPod) {
  const auto claimed = [this](const std::string& driver, const std::string& device) {
    return PodsOnGpus(Message(5, Message(4, Message(2, driver) + Message(4, device))));
  };
  SaveMinors();
  Link("sys/class/drm/renderD136/device", "../../../0000:46:00.0");
  EXPECT_THAT(claimed("gpu.nvidia.com", "gpu-1"), ElementsAre("fit-0", ""));
  EXPECT_THAT(claimed("gpu.nvidia.com", "gpu-0-mig-19-0-1"), ElementsAre("", "fit-0"));
  EXPECT_THAT(claimed("gpu.amd.com", "gpu-9-136"), ElementsAre("", "fit-0"));
  EXPECT_THAT(claimed("compute-domain.nvidia.com", "channel-0"), ElementsAre("", ""));
}

TEST_F(HostedJob, ADumpHasTheRankOfItsProcess) {
  SaveProcess(41, 1, {"RANK=3", "WORLD_SIZE=16", "TORCH_FR_DUMP_TEMP_FILE=/trace_1"});
  Save("proc/41/root/other", "");
  Pass(kProcessCollector);
  Pass(kFlightRecorderCollector);
  Save("proc/41/root/trace_13", R"({"pg_config": {"0": {"ranks": "[3, 13]"}}, "entries": []})");
  const Observations said = Pass(kFlightRecorderCollector).records.at(0);
  EXPECT_EQ(said.recorders.at(0).detail.rank, 3);
  EXPECT_EQ(said.report.path, "/trace_13");
}

}  // namespace
}  // namespace walkdown
