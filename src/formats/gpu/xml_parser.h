#pragma once

#include <fmt/format.h>

#include <pugixml.hpp>

#include "formats/whole_document.h"

namespace walkdown::inline formats {

// pugixml follows no DOCTYPE and expands no entity, and keeps what came before any damage.
class XmlParser : public WholeDocumentParser {
 public:
  using WholeDocumentParser::WholeDocumentParser;

 protected:
  virtual void ReadRoot(pugi::xml_node root) = 0;

  std::uint32_t LineOf(pugi::xml_node node) const { return LineAt(node.offset_debug()); }

  void Read(const std::string& text) final {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(
        text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
    if (!parsed)
      sink().Report(LineAt(parsed.offset),
                    fmt::format("the XML is cut short or invalid: {}", parsed.description()));
    for (const pugi::xml_node root : document.children()) ReadRoot(root);
  }
};

}  // namespace walkdown::inline formats
