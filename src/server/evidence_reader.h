#pragma once

#include <functional>
#include <optional>

#include "live/schedule/inquiry.h"
#include "model/evidence/evidence.h"
#include "server/uploads.h"

namespace walkdown::inline server {

// An incident is judged by what its diagnosis read. Its charts are finer, and go on after it.
enum class ReadFor : std::uint8_t { kVerdict, kCharts };
// Whether a host, GPU or port in the inquiry is what the evidence is about, or only chooses what is read.
enum class Focus : std::uint8_t { kAsAsked, kNone };

// Reads what an inquiry is about, from the live fleet, an upload or a kept bundle. Any thread may call.
class EvidenceReader {
 public:
  using Give = std::function<void(Observations)>;

  EvidenceReader(const Settings& settings, Stores& stores, const ScopeChooser& scopes, Incidents& incidents,
                 Uploads& uploads, Clock now)
      : settings_(settings),
        stores_(stores),
        scopes_(scopes),
        incidents_(incidents),
        uploads_(uploads),
        now_(std::move(now)) {}

  // Gives it a source at a time.
  Result<Question> Read(const Inquiry& inquiry, ReadFor use, const Give& give) const;
  Result<Evidence> Resolve(const Inquiry& inquiry, ReadFor use, Focus focus = Focus::kAsAsked) const;
  Result<std::string> Bundle(const Inquiry& inquiry) const;
  // Empty when the inquiry names no incident.
  Result<std::optional<PastIncident>> IncidentOf(const Inquiry& inquiry) const;
  // An incident has its stored verdict, and outlives its samples.
  Result<std::pair<Verdict, Evidence>> Report(const Inquiry& inquiry) const;

 private:
  // Empty when the stores are to be read.
  Result<std::optional<std::string>> KeptBundle(const PastIncident& past, const Inquiry& inquiry,
                                                ReadFor use) const;
  Result<Question> ReadUpload(const Inquiry& inquiry, const Give& give) const;

  const Settings& settings_;
  Stores& stores_;
  const ScopeChooser& scopes_;
  Incidents& incidents_;
  Uploads& uploads_;
  Clock now_;
};

}  // namespace walkdown::inline server
