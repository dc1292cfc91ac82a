#include "formats/fabric/ipfix_message.h"

#include "formats/fabric/big_endian.h"

namespace walkdown::inline formats {
namespace {

constexpr std::uint16_t kFirstDataSet = 256;
constexpr std::uint16_t kVariableLength = 65535;
constexpr std::uint16_t kEnterpriseBit = 0x8000;

bool ReadTemplates(BigEndian in, bool options, FlowMessage& message) {
  const bool ipfix = message.version == 10;
  while (in.rest().size() >= 4) {
    FlowTemplate layout{.id = in.U16(), .options = options};
    std::size_t fields = in.U16();
    // Padding, or a withdrawal.
    if (layout.id < kFirstDataSet || (fields == 0 && ipfix)) continue;
    std::size_t scopes = 0;
    if (options && ipfix) in.U16();
    if (options && !ipfix) {
      scopes = fields / 4;  // NetFlow gives both lengths in bytes.
      fields = scopes + in.U16() / 4U;
    }
    for (std::size_t i = 0; i < fields && in.ok(); ++i) {
      FlowTemplate::Field field{.element = in.U16(), .length = in.U16()};
      const bool vendors = ipfix && (field.element & kEnterpriseBit) != 0;
      if (vendors) in.U32();
      if (vendors || i < scopes) field.element = 0;
      // A field of no length holds nothing, and thousands of them would cost time in every record.
      if (field.length > 0) layout.fields.push_back(field);
    }
    if (!in.ok()) return false;
    if (!layout.fields.empty()) message.templates.push_back(std::move(layout));
  }
  return true;
}

}  // namespace

FlowMessage ParseFlowMessage(std::string_view bytes) {
  BigEndian in(bytes);
  FlowMessage message{.version = in.U16()};
  const std::uint16_t length = in.U16();
  if (message.version == 9) message.uptime = std::chrono::milliseconds(in.U32());
  message.exported = FromUnixSeconds(in.U32());
  in.SkipWords(1);
  message.domain = in.U32();
  const std::uint16_t template_set = message.version == 9 ? 0 : 2;
  while (in.rest().size() >= 4) {
    const std::uint16_t id = in.U16();
    const std::uint16_t size = in.U16();
    if (id == 0 && size == 0) break;  // Padding.
    const std::string_view body = in.Bytes(size < 4 ? bytes.size() : size - 4U);
    if (id >= kFirstDataSet && in.ok()) message.data_sets.emplace_back(id, body);
    if (id == template_set || id == template_set + 1)
      message.whole &= ReadTemplates(BigEndian(body), id != template_set, message);
  }
  message.whole = message.whole && in.ok() && (message.version == 9 || length <= bytes.size());
  return message;
}

std::vector<FlowRecord> ParseFlowRecords(const FlowTemplate& layout, std::string_view data_set) {
  std::vector<FlowRecord> records;
  BigEndian in(data_set);
  // Up to three zero bytes pad a set.
  while (in.rest().size() > 3 || in.rest().find_first_not_of('\0') != std::string_view::npos) {
    FlowRecord record;
    for (const auto [element, declared] : layout.fields) {
      std::size_t length = declared == kVariableLength ? in.U8() : declared;
      if (declared == kVariableLength && length == 255) length = in.U16();
      record.emplace(element, in.Bytes(length));
    }
    if (!in.ok()) break;
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace walkdown::inline formats
