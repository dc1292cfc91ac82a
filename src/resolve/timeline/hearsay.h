#pragma once

#include <span>

#include "model/evidence/evidence.h"
#include "resolve/source.h"
#include "resolve/timeline/clocks.h"

// A job's output is the job's word, even where it looks like the kernel's.
namespace walkdown::inline resolve {

// Who speaks in the source, unless a record says otherwise.
Speaker SpeakerOf(const Observations& source);
Speaker SpeakerOf(const Observations& source, const EventDetail& event);

// Notes the hosts whose own kernel log was read, and those whose log stops early.
void NoteKernelLogs(const Source& source, const PartTable& parts, const Clocks& clocks, Evidence& evidence);

// Drops the kernel's lines that a job only quotes: when it went on working, or when the host's own log was
// read. What stays is a paste of a failed job with its dmesg, and it is never more than `possible`.
void DropHearsay(Evidence& evidence);

}  // namespace walkdown::inline resolve
