// The forms in which a summary is given. Those with a line for each job come a piece at a time.
#pragma once

#include <functional>

#include "history/summary.h"

namespace walkdown::inline history {

using WritePiece = std::function<void(std::string_view)>;

// The answer is in the first five lines.
std::string HistoryText(const HistorySummary& summary, bool colour);
// A page lists no more jobs than this: the newest of those that had trouble.
inline constexpr std::size_t kJobsOnAPage = 500;
enum class JobsListed : std::uint8_t { kAll, kForAPage };
void WriteHistoryJson(const HistorySummary& summary, JobsListed listed, const WritePiece& write);
// One line for each attempt.
void WriteHistoryCsv(const HistorySummary& summary, const WritePiece& write);
std::string HistoryHtml(const HistorySummary& summary);

enum class HistoryFormat : std::uint8_t { kJson, kPage, kText, kCsv, kHtml, kColouredText };
void WriteHistory(const HistorySummary& summary, HistoryFormat format, const WritePiece& write);

// These are in the text and on the page.
std::string HistoryHeadline(const HistorySummary& summary);
std::string OffenceInWords(const Offender& offender);

}  // namespace walkdown::inline history
