// A step as a trace, in OTLP's JSON.
#include <fmt/format.h>

#include "sim/writers.h"

namespace walkdown::inline sim {

std::string StepTrace(const SimIncident& incident, const SimStep& step) {
  const int job = incident.scenario().job_id;
  const auto span = [&](int id, const std::string& name, SimSeconds from, SimSeconds to) {
    return fmt::format(
        R"({{"traceId":"{:016x}{:016x}","spanId":"{:016x}","parentSpanId":"{}","name":"{}","startTimeUnixNano":"{}","endTimeUnixNano":"{}"}})",
        job, step.number, id, id == 1 ? "" : fmt::format("{:016x}", 1), name,
        incident.TrueTime(from).time_since_epoch() / 1ns, incident.TrueTime(to).time_since_epoch() / 1ns);
  };
  const double healthy = std::min(incident.healthy_step_seconds(), step.end - step.start);
  const SimSeconds turn = step.start + 0.3 * healthy;
  const SimSeconds computed = step.start + 0.8 * healthy;
  return fmt::format(
      R"({{"resourceSpans":[{{"resource":{{"attributes":[{{"key":"host.name","value":{{"stringValue":"{}"}}}},)"
      R"({{"key":"slurm.job.id","value":{{"stringValue":"{}"}}}}]}},"scopeSpans":[{{"spans":[{},{},{},{}]}}]}}]}})",
      incident.fleet().Host(0), job, span(1, fmt::format("step {}", step.number), step.start, step.end),
      span(2, "forward", step.start, turn), span(3, "backward", turn, computed),
      span(4, "all_reduce", computed, step.end));
}

}  // namespace walkdown::inline sim
