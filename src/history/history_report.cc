#include "history/history_report.h"

namespace walkdown::inline history {

void WriteHistory(const HistorySummary& summary, HistoryFormat format, const WritePiece& write) {
  using enum HistoryFormat;
  switch (format) {
    case kJson: WriteHistoryJson(summary, JobsListed::kAll, write); break;
    case kPage: WriteHistoryJson(summary, JobsListed::kForAPage, write); break;
    case kCsv: WriteHistoryCsv(summary, write); break;
    case kHtml: write(HistoryHtml(summary)); break;
    case kText:
    case kColouredText: write(HistoryText(summary, format == kColouredText)); break;
  }
}

}  // namespace walkdown::inline history
