// The default level, on a folder for /sys, /proc and /dev, and a script for nvidia-smi.
#include <cstdlib>

#include "base/environment.h"
#include "support/command_line.h"

namespace walkdown {
namespace {

class CheckOnNode : public CommandLine {
 protected:
  static constexpr const char* kOldLog = "6,1,1000000,-;Linux version 6.8.0\n";

  void SetUp() override {
    CommandLine::SetUp();
    old_path_ = EnvironmentVariable("PATH");
    setenv("PATH", (folder_ + "/bin:" + old_path_).c_str(), 1);
    Save({{"root/dev/kmsg", kOldLog},
          {"root/proc/uptime", "900000.0 1.0\n"},
          {"root/proc/mounts", "filer:/data /data nfs4 rw 0 0\n"},
          {"root/data/.keep", ""},
          {"root/proc/self/limits", "Max locked memory unlimited unlimited bytes\n"}});
    ListGpus(8);
    for (int i = 0; i < 8; ++i) {
      Save({{GpuFile(i, "class"), "0x030200\n"},
            {GpuFile(i, "vendor"), "0x10de\n"},
            {GpuFile(i, "max_link_width"), "16\n"},
            {GpuFile(i, "current_link_width"), "16\n"}});
      Save({{PortFile(i, "state"), "4: ACTIVE\n"},
            {PortFile(i, "phys_state"), "5: LinkUp\n"},
            {PortFile(i, "rate"), "400 Gb/sec (4X NDR)\n"},
            {PortFile(i, "link_layer"), "InfiniBand\n"},
            {PortFile(i, "counters/symbol_error"), "4000\n"}});
    }
  }
  void TearDown() override {
    setenv("PATH", old_path_.c_str(), 1);
    unsetenv("SLURM_PROCID");
    CommandLine::TearDown();
  }

  static std::string GpuFile(int gpu, const std::string& name) {
    return fmt::format("root/sys/bus/pci/devices/0000:1{}:00.0/{}", gpu, name);
  }
  static std::string PortFile(int port, const std::string& name) {
    return fmt::format("root/sys/class/infiniband/mlx5_{}/ports/1/{}", port, name);
  }

  void Program(const std::string& name, const std::string& script) {
    fs::permissions(Save("bin/" + name, "#!/bin/sh\n" + script + "\n"), fs::perms::owner_all);
  }
  void ListGpus(int count) {
    Program(
        "nvidia-smi",
        fmt::format(
            R"sh([ "$1" = -L ] && for i in `seq 0 {}`; do echo "GPU $i: NVIDIA H100 80GB HBM3 (UUID: GPU-0000000$i-0000-4000-8000-000000000001)"; done; true)sh",
            count - 1));
  }
  void Log(const std::string& lines) { Save("root/dev/kmsg", kOldLog + lines); }

  // The verdict, then each finding, then "drain" if it does.
  std::vector<std::string> Check(std::vector<std::string> flags = {}, const std::string& host = "n1") {
    flags.insert(flags.begin(), {"check", "--root", folder_ + "/root", "--host", host});
    verdict_ = RunJson(flags);
    std::vector<std::string> said{verdict_["verdict"]};
    for (const Json& one : verdict_["findings"]) {
      // This machine's own clock and disk.
      if (one["cause"] != "host.clock" && one["cause"] != "storage.full")
        said.push_back(fmt::format("{}{} {}", one["role"] == "warning" ? "warning " : "",
                                   one["cause"].get<std::string>(), one["part"].get<std::string>()));
    }
    if (!verdict_["drain"].empty()) said.emplace_back("drain");
    return said;
  }

  void WriteSpec() {
    EXPECT_THAT(Check({"--write-spec", Save("root/etc/walkdown/spec.json", "")}), Each(Not("fault")));
  }

  Json verdict_;
  std::string old_path_;
};

TEST_F(CheckOnNode, AHealthyNodePassesWithItsOldCounts) {
  EXPECT_THAT(Check(), ElementsAre("healthy")) << out_;
  EXPECT_EQ(Run({"check", "--root", folder_ + "/root", "--host", "n1"}), 0);
  EXPECT_THAT(out_, AllOf(StartsWith("HEALTHY n1 passed the default check."), HasSubstr("8 of 8 active")));
}

TEST_F(CheckOnNode, AcsAboveAGpuIsAWarningAndAFaultAgainstTheSpec) {
  const std::string devices = folder_ + "/root/sys/bus/pci/devices/";
  const fs::path behind = folder_ + "/root/sys/devices/pci0000:00/0000:00:01.0/0000:02:00.0/0000:10:00.0";
  fs::create_directories(behind.parent_path());
  fs::rename(devices + "0000:10:00.0", behind);
  fs::create_directory_symlink(fs::relative(behind, devices), devices + "0000:10:00.0");
  const auto set_control = [&](char bits, std::size_t shown) {
    std::string space(4096, 0);
    space.replace(0x100, 4, "\x01\x00\x01\x14", 4);  // AER, whose next is at 0x140.
    space[0x140] = 0x0d;
    space[0x146] = bits;
    Save("root/sys/bus/pci/devices/0000:02:00.0/config", space.substr(0, shown));
  };
  set_control(0x1d, 64);
  EXPECT_THAT(Check(), ElementsAre("healthy"));
  EXPECT_THAT(out_, HasSubstr("only root can read"));
  set_control(0x1d, 4096);
  EXPECT_THAT(Check(), ElementsAre("healthy", "warning config.pcie host/n1"));
  set_control(0, 4096);
  WriteSpec();
  EXPECT_THAT(Check(), ElementsAre("healthy"));
  set_control(0x1d, 4096);
  EXPECT_THAT(Check(), AllOf(Contains("fault"), Contains("config.pcie host/n1")));
}

TEST_F(CheckOnNode, WhatEarlierJobsDidIsNoFault) {
  Log("4,2,899900000000,-;NVRM: Xid (PCI:0000:13:00): 31, pid=7, name=python, Ch 00000008, MMU Fault\n"
      "3,3,899910000000,-;Out of memory: Killed process 7 (python) total-vm:1kB, anon-rss:1kB\n"
      "4,4,899920000000,-;NVRM: Xid (PCI:0000:14:00): 94, pid=7, Contained: SM (0x1). RST: No, D-RST: No\n");
  EXPECT_THAT(Check(), AllOf(Contains("healthy"), Contains("warning gpu.memory gpu/n1/0000:14:00.0")));
}

TEST_F(CheckOnNode, AnOldXidCountsUntilTheNodeHasPassedAsRepaired) {
  const std::string xid =
      "NVRM: Xid (PCI:0000:13:00): 48, pid=7, An uncorrectable double bit error (DBE) has been detected\n";
  Log("4,2,5000000000,-;" + xid);
  EXPECT_THAT(Check(), ElementsAre("fault", "gpu.memory gpu/n1/0000:13:00.0", "drain"));
  Save(GpuFile(2, "current_link_width"), "8\n");
  EXPECT_THAT(Check({"--repaired"}), ElementsAre("fault", "pcie.degraded gpu/n1/0000:12:00.0", "drain"));
  Save(GpuFile(2, "current_link_width"), "16\n");
  EXPECT_THAT(Check(), Contains("fault"));
  EXPECT_THAT(Check({"--repaired"}), ElementsAre("healthy"));
  EXPECT_THAT(Check(), ElementsAre("healthy"));
  Log("4,2,5000000000,-;" + xid + "4,3,6000000000,-;" + xid);
  EXPECT_THAT(Check(), Contains("fault"));
}

TEST_F(CheckOnNode, AToolThatHangsIsNotCheckedAndNoFault) {
  Program("nvidia-smi", "sleep 100");
  EXPECT_THAT(Check({"--deadline", "500ms"}), ElementsAre("inconclusive"));
  EXPECT_THAT(verdict_["next_step"]["missing"].get<std::string>(), HasSubstr("did not finish within"));
}

TEST_F(CheckOnNode, AJobsShareOfTheGpusIsNoMissingGpu) {
  ListGpus(7);
  EXPECT_THAT(Check(), ElementsAre("inconclusive"));
  setenv("SLURM_PROCID", "0", 1);
  EXPECT_THAT(Check(), ElementsAre("healthy"));
  fs::remove_all(folder_ + "/" + GpuFile(7, ""));
  EXPECT_THAT(Check(), ElementsAre("fault", "gpu.lost host/n1", "drain"));
}

TEST_F(CheckOnNode, ANodeWithoutGpusPassesOnlyByItsSpec) {
  for (int i = 0; i < 8; ++i) Save(GpuFile(i, "class"), "0x060400\n");
  Program("nvidia-smi",
          "echo \"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\"; exit 9");
  EXPECT_THAT(Check(), ElementsAre("inconclusive"));
  WriteSpec();
  EXPECT_THAT(Check(), ElementsAre("healthy"));
}

TEST_F(CheckOnNode, TheSpecSaysWhetherAPortThatIsDownIsUnused) {
  const auto set_port = [&](bool up) {
    Save({{PortFile(3, "state"), up ? "4: ACTIVE\n" : "1: DOWN\n"},
          {PortFile(3, "phys_state"), up ? "5: LinkUp\n" : "2: Polling\n"}});
  };
  set_port(false);
  EXPECT_THAT(Check(), ElementsAre("inconclusive"));
  WriteSpec();
  EXPECT_THAT(Check(), ElementsAre("healthy"));
  set_port(true);
  WriteSpec();
  set_port(false);
  EXPECT_THAT(Check(), ElementsAre("fault", "link.down nic/n1/mlx5_3", "drain"));
}

TEST_F(CheckOnNode, AMissingMountIsAFaultAndALowerLimitAWarning) {
  WriteSpec();
  Save({{"root/proc/mounts", "/dev/sda1 / ext4 rw 0 0\n"},
        {"root/proc/self/limits", "Max locked memory 65536 65536 bytes\n"}});
  EXPECT_THAT(Check(), IsSupersetOf({"fault", "storage.error host/n1", "warning config.limits host/n1"}));
}

TEST_F(CheckOnNode, ASpecWithAMistakeStopsTheCheck) {
  Save("root/etc/walkdown/spec.json", "{\"schema\": \"walkdown.spec/1\",\n\"gpu\": 8}");
  EXPECT_EQ(Run({"check", "--root", folder_ + "/root"}), 2);
  EXPECT_THAT(err_, HasSubstr("spec.json:2: a spec has no field"));
}

TEST_F(CheckOnNode, SavedResultsServeAsPeersAndExplainAlike) {
  fs::create_directory(folder_ + "/saved");
  Log("4,2,5000000000,-;NVRM: Xid (PCI:0000:13:00): 79, pid=7, GPU has fallen off the bus.\n");
  for (const char* const host : {"n1", "n2", "n3"}) {
    // Each has GPUs of its own.
    Program(
        "nvidia-smi",
        fmt::format(
            R"sh([ "$1" = -L ] && for i in `seq 0 7`; do echo "GPU $i: NVIDIA H100 (UUID: GPU-0000000$i-0000-4000-8000-00000000000{})"; done; true)sh",
            host[1]));
    Check({"--out", folder_ + "/saved"}, host);
  }
  EXPECT_EQ(RunJson({"explain", folder_ + "/saved/n3.tar.gz"})["summary"], verdict_["summary"]);
  Log("");
  EXPECT_THAT(Check({folder_ + "/saved"}, "n3"), ElementsAre("healthy"));
  Save({{PortFile(3, "state"), "1: DOWN\n"}, {PortFile(3, "phys_state"), "2: Polling\n"}});
  EXPECT_THAT(Check({folder_ + "/saved"}, "n3"), ElementsAre("fault", "link.down nic/n3/mlx5_3", "drain"));
}

TEST_F(CheckOnNode, AdviceFollowsTheCause) {
  const auto advice = [&](const std::string& line) {
    const int status =
        Run({"hook", "advice", "--root", folder_ + "/root", "--host", "n1", Save("job.log", line + "\n")});
    return fmt::format("{} {}", status, out_);
  };
  EXPECT_EQ(advice("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"), "77 stop\n");
  EXPECT_EQ(advice("nothing that is known"), "77 stop\n");
  EXPECT_THAT(err_, testing::StartsWith("INCONCLUSIVE"));
  const std::string ecc = "RuntimeError: CUDA error: uncorrectable ECC error encountered";
  EXPECT_EQ(advice(ecc), "77 stop\n") << "the host's whole kernel log has no such error";
  fs::remove(folder_ + "/root/dev/kmsg");
  EXPECT_EQ(advice(ecc), "76 retry-elsewhere n1\n");
}

TEST_F(CheckOnNode, SlurmsHooksNeverFail) {
  Log("4,2,5000000000,-;NVRM: Xid (PCI:0000:13:00): 79, pid=7, GPU has fallen off the bus.\n");
  Program("scontrol", "touch " + folder_ + "/asked");
  for (const char* const verb : {"prolog", "epilog", "controller-epilog", "health-check"}) {
    EXPECT_EQ(Run({"hook", verb, "--root", folder_ + "/root"}), 0);
    EXPECT_EQ(
        Run({"hook", verb, "--config", Save("slurm.yml", "hold: 3"), "--rules", Save("rules.yml", "[")}), 0);
  }
  EXPECT_THAT(err_, HasSubstr("slurm.yml:1"));
  EXPECT_FALSE(fs::exists(folder_ + "/asked"));
}

TEST_F(CheckOnNode, RefusesANameThatAProgramWouldTakeForAFlag) {
  EXPECT_EQ(Run({"check", "--nodes=n1,-oProxyCommand=x"}), 2);
  EXPECT_EQ(Run({"check", "--nodes", "n[1-2000]"}), 2);
  EXPECT_THAT(err_, HasSubstr("expected 1 to 1024 nodes"));
}

}  // namespace
}  // namespace walkdown
