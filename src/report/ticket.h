#pragma once

#include <string>

#include "model/evidence/evidence.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline report {

// Markdown with what a vendor or a technician asks for. A field that no source gave shows the command that
// fills it.
std::string TicketMarkdown(const Verdict& verdict, const Evidence& evidence);

}  // namespace walkdown::inline report
