// A cabling plan in Graphviz DOT, as Cumulus PTM reads it. Lines without an edge describe nodes.
//
//     graph fabric {
//       "leaf12":"swp33" -- "node06":"rdma6";
#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class CablingDotParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kEdge(
        R"re(^[\s;]*("[^"]+"|[\w.-]+)\s*:\s*("[^"]+"|[\w./]+)\s*-[->]\s*("[^"]+"|[\w.-]+)\s*:\s*("[^"]+"|[\w./]+)\s*(?:\[[^\]]*\])?)re");
    last_line_ = line.number;
    const std::string code = WithoutComments(line.text);
    std::string_view text = code;
    if (text.contains('{')) text = After(text, "{");
    closed_ = closed_ || text.contains('}');
    while (const auto edge = kEdge.Find(text)) {
      const RefIndex near = End((*edge)[1], (*edge)[2], line.number);
      const RefIndex far = End((*edge)[3], (*edge)[4], line.number);
      sink().Add<Cable>({{.far_end = far, .basis = Basis::kDeclared}, near, {}, line.number});
      text.remove_prefix((*edge)[0].size());
    }
    if (Before(text, "[").contains("--"))
      return line.Malformed(Trim(text), R"("device":"port" -- "device":"port")");
    return true;
  }

  void Finish() override {
    if (!closed_) sink().Report(last_line_, "the graph is cut short: its closing '}' is missing");
  }

 private:
  std::string WithoutComments(std::string_view text) {
    std::string code;
    while (!text.empty()) {
      const std::string_view marker = in_comment_ ? "*/" : "/*";
      if (!in_comment_) code += Before(text, marker);
      if (text.contains(marker)) in_comment_ = !in_comment_;
      text = After(text, marker);
    }
    return Trim(code).starts_with('#') ? "" : std::string(Before(code, "//"));
  }

  RefIndex End(std::string_view device, std::string_view port, std::uint32_t line) {
    const auto unquoted = [](std::string_view id) {
      return std::string(id.starts_with('"') ? id.substr(1, id.size() - 2) : id);
    };
    return sink().Ref({.kind = RefKind::kInterface, .device = unquoted(device), .netdev = unquoted(port)},
                      line);
  }

  bool in_comment_ = false;
  bool closed_ = false;
  std::uint32_t last_line_ = 0;
};

bool ClaimsCablingDot(std::string_view head) {
  static const Pattern kStart(R"((?m)^\s*(?:strict\s+)?(?:di)?graph(?:\s+(?:\w+|"[^"]*"))?\s*\{)");
  return Mentions(head, {"graph"}) && kStart.Find(head);
}

}  // namespace

const TextFormat kCablingDot{"cabling-dot", ClaimsCablingDot, MakeParser<CablingDotParser>};

}  // namespace walkdown::inline formats
