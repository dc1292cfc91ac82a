// Every rule. A new one is declared here and listed in kRules, in any order.
#pragma once

#include <array>

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

Rule GpuClocksRule();
Rule GpuFaultsRule();
Rule GpuResetsRule();
Rule EccTrendRule();
Rule NvlinkFailuresRule();
Rule NvlinkHealthRule();
Rule PcieRule();
Rule PausesRule();
Rule LinkErrorsRule();
Rule LinkStateRule();
Rule LinkRateRule();
Rule LinkSnapshotsRule();
Rule PeerHostsRule();
Rule CorruptionRule();
Rule FabricLoadRule();
Rule FabricPolicyRule();
Rule SilentLossRule();
Rule RdmaLossRule();
Rule LossyClassRule();
Rule StorageRule();
Rule HostsRule();
Rule ConfigurationRule();
Rule LateRanksRule();
Rule JobErrorsRule();
Rule EndingsRule();
Rule SurroundingsRule();
Rule NumericsRule();
Rule MismatchRule();
Rule LoggedFailuresRule();
Rule StuckRanksRule();
Rule ConditionsRule();
Rule WorkloadRule();
Rule SilentHostsRule();
Rule NodeSpecRule();
Rule TestSpeedsRule();
Rule SlowTransfersRule();

inline constexpr std::array kRules{GpuClocksRule,      GpuFaultsRule,     GpuResetsRule,  EccTrendRule,
                                   NvlinkFailuresRule, NvlinkHealthRule,  PcieRule,       PausesRule,
                                   LinkErrorsRule,     LinkStateRule,     LinkRateRule,   LinkSnapshotsRule,
                                   PeerHostsRule,      CorruptionRule,    FabricLoadRule, FabricPolicyRule,
                                   SilentLossRule,     RdmaLossRule,      LossyClassRule, StorageRule,
                                   HostsRule,          ConfigurationRule, LateRanksRule,  JobErrorsRule,
                                   EndingsRule,        SurroundingsRule,  NumericsRule,   MismatchRule,
                                   LoggedFailuresRule, StuckRanksRule,    ConditionsRule, WorkloadRule,
                                   SilentHostsRule,    NodeSpecRule,      TestSpeedsRule, SlowTransfersRule};

}  // namespace walkdown::inline diagnose
