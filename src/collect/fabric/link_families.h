// The agent's metrics of a NIC or port that are no signal, and that several collectors give.
#pragma once

#include "model/observations/collector_output.h"

namespace walkdown::inline collect {

inline constexpr Family kLinkReceivedBytes{"walkdown_link_received_bytes_total", "Traffic received"};
inline constexpr Family kLinkIngressDiscards{"walkdown_link_ingress_discards_total",
                                             "Packets received and dropped"};
inline constexpr Family kLinkPauseFramesSent{"walkdown_link_pause_frames_sent_total", "PFC frames sent"};
inline constexpr Family kLinkPreFecErrors{"walkdown_link_pre_fec_error_ratio",
                                          "The share of bits that are wrong before correction"};
inline constexpr Family kQueueWatermark{"walkdown_link_queue_watermark_bytes",
                                        "The most that an egress queue has held since it was last cleared"};

// A NIC that has an RDMA device is labelled with both of its names.
inline LabelSet LabelsOfInterface(const NodeFacts& node, const PartRef& interface) {
  const PartRef* const known = node.Nic(interface);
  return LabelSet(known == nullptr ? interface : *known);
}

}  // namespace walkdown::inline collect
