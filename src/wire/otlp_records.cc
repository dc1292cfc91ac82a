// OTLP's logs, spans and answers.
#include <fmt/format.h>

#include <map>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include "base/text.h"
#include "wire/otlp_attributes.h"
#include "wire/otlp_redact.h"

namespace walkdown::inline wire {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

std::size_t SizeOf(const Labels& labels) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : labels.pairs) bytes += name.size() + value.size() + 1;
  return bytes;
}

// The journal and syslog receivers take a line's prefix apart, and the kernel log is recognised by it.
void RestorePrefix(const Labels& labels, Provenance& from, LogEntry& entry) {
  const std::string_view program =
      labels.Get({"SYSLOG_IDENTIFIER", "syslog_identifier", "appname", "_TRANSPORT"});
  if (const std::string_view message = labels.Get({"MESSAGE", "message"});
      !message.empty() && (entry.text.empty() || !program.empty()))
    entry.text = message;
  const std::optional<Time> time = entry.time ? entry.time : entry.observed;
  if (!time || (program != "kernel" && program != "systemd-logind" && program != "systemd-networkd")) return;
  // Any user can log under any name. The journal and syslog add these fields themselves.
  const std::string_view transport = labels.Get({"_TRANSPORT"});
  const std::string_view facility = labels.Get({"facility"});
  if ((!transport.empty() && transport != "kernel" && labels.Get({"_UID"}) != "0" &&
       labels.Get({"_SYSTEMD_UNIT"}) != std::string(program) + ".service") ||
      (program == "kernel" && !facility.empty() && facility != "0"))
    return;
  entry.text.insert(0, FormatTime("%Y-%m-%dT%H:%M:%S,%E6f+00:00 ", *time));
  if (from.file.empty()) from.file = "journal";
}

Span TakeSpan(const Attributes& resource, pbf_reader in) {
  constexpr int kStatusError = 2;
  Span span{.time = {Time(), Time()}, .message = in.data().to_string()};
  Attributes attributes;
  while (in.next()) {
    switch (in.tag()) {
      case 1: span.trace_id = Hexadecimal(TakeBytes(in)); break;
      case 2: span.span_id = Hexadecimal(TakeBytes(in)); break;
      case 4: span.parent_id = Hexadecimal(TakeBytes(in)); break;
      case 5: span.name = TakeBytes(in); break;
      case 7: span.time.from = TakeNanoseconds(in).value_or(Time()); break;
      case 8: span.time.to = TakeNanoseconds(in).value_or(Time()); break;
      case 9: TakeAttribute(TakeMessage(in), attributes); break;
      case 15: {
        pbf_reader status = TakeMessage(in);
        span.failed = status.next(3, pbf_wire_type::varint) && status.get_enum() == kStatusError;
        break;
      }
      default: in.skip();
    }
  }
  if (span.trace_id.size() != 32 || span.span_id.size() != 16)
    throw BadProtobuf(
        fmt::format(R"(the span "{}" needs a trace id of 16 bytes and a span id of 8)", Excerpt(span.name)));
  Labels labels = Combined(attributes, resource);
  span.from = ProvenanceOf(labels);
  span.attributes = KeyOf(std::move(labels));
  return span;
}

// The spans are in the order of the request.
void AddOrigins(pbf_reader request, std::vector<Span>& spans, Expansion& expansion) {
  const auto first_field = [](pbf_reader message) {
    return std::string(message.next(1) ? TakeBytes(message) : "");
  };
  for (std::size_t next = 0; request.next(1);) {
    pbf_reader group = TakeMessage(request);
    for (const std::string resource = first_field(group); group.next(2);) {
      pbf_reader scope = TakeMessage(group);
      std::string origin;
      pbf_writer(origin).add_message(1, resource);
      pbf_writer(origin).add_message(2, first_field(scope));
      expansion.Spend(origin.size());
      for (; scope.next(2); scope.skip()) expansion.Spend((spans.at(next++).origin = origin).size());
    }
  }
}

void AddAttribute(pbf_writer& out, const std::string& name, const std::string& value) {
  if (value.empty()) return;
  pbf_writer attribute(out, 1);
  attribute.add_string(1, name);
  pbf_writer(attribute, 2).add_string(1, value);
}

}  // namespace

Result<std::vector<LogBatch>> DecodeOtlpLogs(std::string_view request) {
  std::vector<LogBatch> batches;
  std::map<Provenance, std::size_t> positions;
  Expansion expansion;
  const auto take = [&](const Attributes& resource, pbf_reader in) {
    LogEntry entry;
    Attributes attributes;
    while (in.next()) {
      switch (in.tag()) {
        case 1: entry.time = TakeNanoseconds(in); break;
        case 5: entry.text = TakeValue(TakeMessage(in), &attributes); break;
        case 6: TakeAttribute(TakeMessage(in), attributes); break;
        case 11: entry.observed = TakeNanoseconds(in); break;
        default: in.skip();
      }
    }
    const Labels labels = Combined(attributes, resource);
    expansion.Spend(SizeOf(labels));
    Provenance from = ProvenanceOf(labels);
    // That name is the systemd journal's, and this is a file in some folder.
    if (from.file == "journal" && labels.Get({"log_file_path"}).empty()) from.file = "./journal";
    RestorePrefix(labels, from, entry);
    while (entry.text.ends_with('\n')) entry.text.pop_back();
    const auto [position, added] = positions.try_emplace(from, batches.size());
    if (added) batches.push_back({.from = std::move(from)});
    LogBatch& batch = batches[position->second];
    batch.entries.push_back(std::move(entry));
    batch.of_user = batch.of_user || std::ranges::any_of(labels.pairs, [](const auto& label) {
                      return label.first == kOfUserLabel;
                    });
  };
  TRY(ReadProtobuf(request, [&](pbf_reader in) { ForEachItem(in, take); }));
  return batches;
}

Result<std::vector<Span>> DecodeOtlpTraces(std::string_view request) {
  std::vector<Span> spans;
  Expansion expansion;
  TRY(ReadProtobuf(request, [&](pbf_reader sent) {
    const std::string redacted = RedactedTraces(sent);
    const pbf_reader in(redacted);
    ForEachItem(in, [&](const Attributes& resource, pbf_reader span) {
      expansion.Spend(spans.emplace_back(TakeSpan(resource, span)).attributes.size() + sizeof(Span));
    });
    AddOrigins(in, spans, expansion);
  }));
  return spans;
}

void AppendOtlpSpan(std::string_view origin, std::string_view message, std::string& request) {
  std::string resource;
  std::string scope;
  // A span that was stored without one is sent without.
  std::ignore = ReadProtobuf(origin, [&](pbf_reader in) {
    if (in.next(1)) resource = TakeBytes(in);
    if (in.next(2)) scope = TakeBytes(in);
  });
  pbf_writer out(request);
  pbf_writer group(out, 1);
  group.add_message(1, resource);
  pbf_writer spans(group, 2);
  spans.add_message(1, scope);
  spans.add_message(2, std::string(message));
}

void AppendOtlpLogs(const LogBatch& batch, std::string& request) {
  pbf_writer out(request);
  pbf_writer group(out, 1);
  {
    pbf_writer resource(group, 1);
    AddAttribute(resource, "host.name", batch.from.host);
    AddAttribute(resource, "log.file.path", batch.from.file);
    AddAttribute(resource, "job.id", batch.from.job);
    if (batch.of_user) AddAttribute(resource, std::string(kOfUserAttribute), "true");
    AddAttribute(resource, "cicd.pipeline.run.id", batch.from.ci_run);
  }
  pbf_writer scope(group, 2);
  for (const LogEntry& entry : batch.entries) {
    pbf_writer record(scope, 2);
    if (entry.time) record.add_fixed64(1, ToNanoseconds(*entry.time));
    pbf_writer(record, 5).add_string(1, entry.text);
    if (entry.observed) record.add_fixed64(11, ToNanoseconds(*entry.observed));
  }
}

std::string OtlpResponse(std::uint64_t rejected, const std::string& why) {
  std::string bytes;
  if (rejected == 0) return bytes;
  {
    pbf_writer out(bytes);
    pbf_writer partial(out, 1);
    partial.add_uint64(1, rejected);
    partial.add_string(2, why);
  }
  return bytes;
}

std::string OtlpFailure(const std::string& why) {
  std::string bytes;
  pbf_writer(bytes).add_string(2, why);
  return bytes;
}

}  // namespace walkdown::inline wire
