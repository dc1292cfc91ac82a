// `scontrol show job`, with or without -d and -o:
//
//     JobId=4471 JobName=pretrain
//        JobState=FAILED ... StartTime=2026-03-02T13:50:00 EndTime=2026-03-02T14:26:00
//        NodeList=node[01-08]
//          Nodes=node[01-08] CPU_IDs=0-111 Mem=0 GRES=gpu:8(IDX:0-7)
//     JobId=4474 ArrayJobId=4471 ArrayTaskId=3 ...
//     JobId=4472 HetJobId=4471 HetJobOffset=1 ...
#include <fmt/format.h>

#include <set>

#include "base/host_list.h"
#include "base/text.h"
#include "formats/job/slurm_accounting.h"
#include "formats/job/slurm_job_id.h"
#include "formats/registry.h"
#include "formats/timestamps.h"

namespace walkdown::inline formats {
namespace {

class ScontrolJobParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = Trim(line.text);
    if (text.starts_with("JobId=") && IsDigit(text.size() > 6 ? text[6] : ' ')) {
      Finish();
      job_ = {.detail = {.id = std::string(Words(text)[0].substr(6))}, .line = line.number};
      id_ = {.number = job_->detail.id};
    } else if (text.empty()) {
      Finish();
    }
    if (!job_ || !text.contains('=')) return false;
    for (const std::string_view word : Words(text)) {
      TRY(ReadField(line, Before(word, "="), After(word, "="), *job_));
    }
    return true;
  }

  void Finish() override {
    if (!job_) return;
    if (!has_node_list_)
      sink().Report(job_->line,
                    fmt::format("job {} has no NodeList: the output is cut short", Excerpt(job_->detail.id)));
    job_->detail.id = id_.Job();
    job_->subject = sink().Ref({.kind = RefKind::kJob, .name = id_.OwnName()}, job_->line);
    for (const auto& [host, gpus] : gpus_by_host_) {
      job_->detail.allocations.push_back({.host = sink().Ref({.device = host}, job_->line), .gpus = gpus});
    }
    sink().Add<JobDetail>(std::move(*job_));
    job_.reset();
    gpus_by_host_.clear();
    detailed_hosts_.clear();
    has_node_list_ = false;
  }

 private:
  Result<bool> ReadField(const Line& line, std::string_view key, std::string_view value,
                         Reported<JobDetail>& job) {
    if (key == "ArrayJobId") id_.array = value;
    if (key == "ArrayTaskId") id_.task = value;
    if (key == "HetJobId") id_.leader = value;
    if (key == "JobState") job.detail.state = value;
    if (key == "NumTasks") job.detail.tasks = ParseInt(value);
    Accounting& accounting = job.detail.accounting;
    if (key == "JobName") accounting.name = value;
    if (key == "UserId") accounting.user = Before(value, "(");
    if (key == "Account" && value != "(null)") accounting.account = value;
    if (key == "Partition") accounting.partition = value;
    if ((key == "TRES" || key == "AllocTRES") && value.contains("gpu"))
      accounting.gpus = GpusInResources(value);
    if (key == "StdOut") accounting.log = value;
    if (key == "StartTime") job.stamp = TakeIsoTime(value).value_or(Stamp{});
    if (key == "EndTime") job.detail.end = TakeIsoTime(value).value_or(Stamp{});
    if (key == "NodeList" || key == "Nodes") {
      has_node_list_ = true;
      Result<std::vector<std::string>> hosts = ExpandHostList(value == "(null)" ? "" : value);
      if (!hosts) return std::unexpected(Error{.line = line.number, .message = hosts.error().message});
      for (const std::string& host : *hosts) gpus_by_host_[host];
      if (key == "Nodes") detailed_hosts_ = std::move(*hosts);
    }
    if (key == "GRES" || key == "GRES_IDX") {
      constexpr std::size_t kMostGpus = 64;
      const auto indices = ExpandHostList(fmt::format("[{}]", Before(After(value, "IDX:"), ")")));
      if (!indices || indices->size() > kMostGpus) return true;  // IDX:N/A
      for (const std::string& host : std::exchange(detailed_hosts_, {})) {
        for (const std::string& index : *indices) gpus_by_host_[host].push_back(ParseInt(index).value_or(0));
      }
    }
    return true;
  }

  std::optional<Reported<JobDetail>> job_;
  SlurmJobId id_;
  bool has_node_list_ = false;
  std::map<std::string, std::vector<int>> gpus_by_host_;
  std::vector<std::string> detailed_hosts_;
};

}  // namespace

const TextFormat kScontrolJob{.name = "scontrol-job", .make = MakeParser<ScontrolJobParser>};

}  // namespace walkdown::inline formats
