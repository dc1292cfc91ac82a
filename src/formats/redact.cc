#include "formats/redact.h"

#include <utility>

namespace walkdown::inline formats {

void RedactRecords(Observations& source) {
  const auto redact = [](std::string& text) { text = Redact(text); };
  for (Problem& problem : source.report.problems) redact(problem.message);
  for (auto& event : source.events) redact(event.detail.text);
  for (auto& failure : source.failures) redact(failure.detail.text);
  for (auto& work : source.work) {
    for (const auto& [name, time] : std::exchange(work.detail.longest, {}))
      work.detail.longest[Redact(name)] += time;
  }
  for (auto& test : source.tests) redact(test.detail.why);
  for (auto& node : source.nodes) redact(node.detail.state);
  for (auto& pod : source.daemon_pods) redact(pod.detail.trouble);
  for (auto& job : source.jobs) {
    redact(job.detail.accounting.name);
    redact(job.detail.accounting.log);
    for (auto& reason : job.detail.reasons) redact(reason.detail.text);
  }
  // A property may be a variable, whose name is what marks it as a secret.
  for (auto& attribute : source.attributes) {
    Attribute& property = attribute.detail;
    if (property.trait == Trait::kProperty) property.value = RedactValue(property.name, property.value);
  }
}

}  // namespace walkdown::inline formats
