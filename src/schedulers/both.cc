#include <set>

#include "schedulers/scheduler.h"

namespace walkdown::inline schedulers {
namespace {

class Both : public Scheduler {
 public:
  Both(std::unique_ptr<Scheduler> kubernetes, std::unique_ptr<Scheduler> slurm)
      : kubernetes_(std::move(kubernetes)), slurm_(std::move(slurm)) {}

  Result<std::vector<SchedulerNode>> Nodes() override {
    TRY_ASSIGN(std::vector<SchedulerNode> nodes, kubernetes_->Nodes());
    TRY_ASSIGN(const std::vector<SchedulerNode> of_slurm, slurm_->Nodes());
    slurm_nodes_.emplace();
    for (const SchedulerNode& node : of_slurm) slurm_nodes_->insert(node.name);
    nodes.insert(nodes.end(), of_slurm.begin(), of_slurm.end());
    return nodes;
  }

  Result<SchedulerNode> Find(const std::string& name) override {
    TRY_ASSIGN(Scheduler* const owner, OwnerOf(name));
    return owner->Find(name);
  }

  Result<std::vector<NodeWork>> WorkOn(const std::string& name) override {
    TRY_ASSIGN(Scheduler* const owner, OwnerOf(name));
    return owner->WorkOn(name);
  }

  Result<void> Cordon(const SchedulerNode& node, const std::string& note) override {
    return Of(node.of_slurm).Cordon(node, note);
  }
  Result<void> Uncordon(const SchedulerNode& node) override { return Of(node.of_slurm).Uncordon(node); }
  Result<void> HandOver(const SchedulerNode& node) override { return Of(node.of_slurm).HandOver(node); }
  Result<bool> Evict(const NodeWork& work) override { return Of(work.of_slurm).Evict(work); }

 private:
  Scheduler& Of(bool of_slurm) const { return of_slurm ? *slurm_ : *kubernetes_; }

  Result<Scheduler*> OwnerOf(const std::string& name) {
    if (!slurm_nodes_) TRY(Nodes());
    return &Of(slurm_nodes_ && slurm_nodes_->contains(name));
  }

  std::unique_ptr<Scheduler> kubernetes_;
  std::unique_ptr<Scheduler> slurm_;
  std::optional<std::set<std::string>> slurm_nodes_;
};

}  // namespace

std::unique_ptr<Scheduler> BothSchedulers(std::unique_ptr<Scheduler> kubernetes,
                                          std::unique_ptr<Scheduler> slurm) {
  return std::make_unique<Both>(std::move(kubernetes), std::move(slurm));
}

}  // namespace walkdown::inline schedulers
