#pragma once

#include "server/services.h"
#include "sources/case.h"

namespace walkdown {

// Reads what a request asks about, from the live fleet or from an upload, and gives it a source at a time.
// Its parameters are job, host, gpu, port, from, to and upload.
Result<Question> ReadAsked(Services& services, const HttpCall& call,
                           const std::function<void(Observations)>& give);

// Each end is open unless `from` or `to` gives it.
Result<Interval> WindowIn(const HttpCall& call, Time now);

}  // namespace walkdown
