// Every family of rules. A new one is declared here and listed in kRules.
#pragma once

#include <array>

#include "diagnose/rule.h"

namespace walkdown {

void JudgeGpuClocks(const Scene& scene, Judgements& out);
void JudgeGpuFaults(const Scene& scene, Judgements& out);
void JudgeNvlinkFailures(const Scene& scene, Judgements& out);
void JudgeNvlinkHealth(const Scene& scene, Judgements& out);
void JudgePcie(const Scene& scene, Judgements& out);
void JudgePauses(const Scene& scene, Judgements& out);
void JudgeLinkErrors(const Scene& scene, Judgements& out);
void JudgeLinkState(const Scene& scene, Judgements& out);
void JudgeFabricLoad(const Scene& scene, Judgements& out);
void JudgeFilters(const Scene& scene, Judgements& out);
// It comes after every other rule that can account for lost packets.
void JudgeSilentLoss(const Scene& scene, Judgements& out);
void JudgeCabling(const Scene& scene, Judgements& out);
void JudgeStorage(const Scene& scene, Judgements& out);
void JudgeHosts(const Scene& scene, Judgements& out);
void JudgeConfiguration(const Scene& scene, Judgements& out);
void JudgeLateRanks(const Scene& scene, Judgements& out);
void JudgeStuckRanks(const Scene& scene, Judgements& out);

inline constexpr std::array kRules{
    JudgeGpuClocks,  JudgeGpuFaults, JudgeNvlinkFailures, JudgeNvlinkHealth, JudgePcie,       JudgePauses,
    JudgeLinkErrors, JudgeLinkState, JudgeFabricLoad,     JudgeFilters,      JudgeSilentLoss, JudgeCabling,
    JudgeStorage,    JudgeHosts,     JudgeConfiguration,  JudgeLateRanks,    JudgeStuckRanks};

}  // namespace walkdown
