#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time.h"

// The framing of IPFIX (RFC 7011) and NetFlow v9 (RFC 3954). Everything here borrows the message's bytes.
namespace walkdown::inline formats {

struct FlowTemplate {
  struct Field {
    std::uint16_t element = 0;  // 0 for a vendor's own, and for NetFlow's scopes.
    std::uint16_t length = 0;
  };

  std::uint16_t id = 0;
  bool options = false;
  std::vector<Field> fields;
};

struct FlowMessage {
  std::uint16_t version = 0;
  std::uint32_t domain = 0;
  Time exported;
  std::optional<Duration> uptime;
  std::vector<FlowTemplate> templates;
  std::vector<std::pair<std::uint16_t, std::string_view>> data_sets;  // By template id.
  bool whole = true;
};

FlowMessage ParseFlowMessage(std::string_view bytes);

// The bytes of each information element.
using FlowRecord = std::map<std::uint16_t, std::string_view>;

std::vector<FlowRecord> ParseFlowRecords(const FlowTemplate& layout, std::string_view data_set);

}  // namespace walkdown::inline formats
