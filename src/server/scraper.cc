#include "server/scraper.h"

#include <fmt/format.h>
#include <glob.h>

#include <array>

#include <algorithm>
#include "base/text.h"
#include "formats/metrics/exposition.h"
#include "sources/files.h"

namespace walkdown::inline server {
namespace {

std::vector<std::string> Matching(const std::string& pattern) {
  glob_t found{};
  // A plain name that is missing is an error, and a pattern that matches nothing is not.
  glob(pattern.c_str(), GLOB_NOMAGIC, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace

Result<SampleBatch> ReadScrapedPage(std::string_view page, const std::map<std::string, std::string>& target,
                                    Time time, bool honor_labels) {
  std::map<std::string_view, std::string> renamed;
  for (const auto& [name, value] : target) renamed[name] = "exported_" + name;
  SampleBatch batch;
  Line line;
  for (const std::string_view text : Split(page, '\n')) {
    line = {.number = line.number + 1, .text = Trim(text)};
    if (line.text.empty() || line.text.starts_with('#')) continue;
    TRY_ASSIGN(SeriesName series, ParseSeriesName(line));
    TRY_ASSIGN(const SampleText sample, ParseSample(line, line.text.substr(series.text.size())));
    Labels& labels = series.labels;
    for (const auto& [name, value] : target) {
      const auto own = std::ranges::find_if(
          labels.pairs,
          [&, wanted = std::string_view(name)](const auto& pair) { return pair.first == wanted; });
      const bool clashes = own != labels.pairs.end();
      if (clashes && honor_labels) continue;
      if (clashes) own->first = renamed.at(name);
      labels.pairs.emplace_back(name, value);
    }
    labels.pairs.emplace_back("__name__", series.name);
    batch.Add(KeyOf(std::move(labels)),
              std::array{Sample{Milliseconds(sample.time.value_or(time)), sample.value}});
  }
  return batch;
}

std::vector<TargetGroup> TargetScraper::GroupsIn(const std::string& pattern) {
  std::vector<TargetGroup> groups;
  for (const std::string& path : Matching(pattern)) {
    const Result<std::vector<TargetGroup>> read = ReadTargetGroups(path, ReadSmallFile);
    const std::string complaint = read ? "" : ToString(read.error());
    if (read) files_[path] = *read;
    if (std::exchange(complaints_[path], complaint) != complaint && !read)
      log_("keeping the last targets: " + complaint);
    std::ranges::copy(files_[path], std::back_inserter(groups));
  }
  return groups;
}

void TargetScraper::Discover() {
  const std::shared_ptr<const ServerConfig> config = monitor_.settings.Get();
  const Time now = now_();
  std::map<TargetLabels, std::shared_ptr<Target>> found;
  for (const ScrapeJob& job : config->scrape) {
    std::vector<TargetGroup> groups{{.targets = job.targets}};
    for (const std::string& pattern : job.files)
      std::ranges::copy(GroupsIn(pattern), std::back_inserter(groups));
    for (const TargetGroup& group : groups) {
      for (const std::string& address : group.targets) {
        TargetLabels labels = group.labels;
        labels.insert(job.labels.begin(), job.labels.end());
        labels.insert({{"job", job.name}, {"instance", address}});
        std::erase_if(labels, [](const auto& label) { return label.first.starts_with("__"); });
        // Spread over the interval, so that they do not all fall due at once.
        const Duration offset(std::hash<std::string>()(address) %
                              static_cast<std::size_t>(job.interval.count()));
        found[labels] = std::make_shared<Target>(
            Target{.config = config, .job = &job, .address = address, .due = now + offset});
      }
    }
  }
  SampleBatch departures;
  std::unique_lock lock(mutex_);
  for (const auto& [labels, target] : targets_) {
    if (const auto still = found.find(labels); still == found.end()) {
      departures.Add(KeyOf({{{"__name__", "up"}, {"instance", labels.at("instance")}}}),
                     std::array{Sample{Milliseconds(now), StaleMarker()}});
    } else if (target->config == config && target->address == still->second->address) {
      still->second = target;
    }
  }
  targets_ = std::move(found);
  next_due_ = now;
  lock.unlock();
  if (!departures.series.empty()) std::ignore = monitor_.samples.Write(departures, now);
}

Result<void> TargetScraper::Scrape(const TargetLabels& labels, const Target& target, Time time) {
  TRY_ASSIGN(const HttpResponse response, target.send({.path = target.job->path,
                                                       .form = target.job->params,
                                                       .headers = {"Accept: text/plain;version=0.0.4"}}));
  if (response.status != 200)
    return Failure(ErrorKind::kUnreadable, fmt::format("it answered {}", response.status));
  TRY_ASSIGN(const SampleBatch batch, ReadScrapedPage(response.body, labels, time, target.job->honor_labels));
  TRY_ASSIGN(const Receipt receipt, monitor_.WriteLabelled(batch, now_()));
  if (receipt.refused > 0) return Failure(ErrorKind::kMalformed, receipt.why);
  return {};
}

bool TargetScraper::ScrapeOne() {
  const Time now = now_();
  std::unique_lock lock(mutex_);
  if (now < next_due_) return false;
  const auto first = std::ranges::min_element(
      targets_, {}, [](const auto& entry) { return std::pair(entry.second->busy, entry.second->due); });
  if (first == targets_.end() || first->second->busy) return false;
  const TargetLabels labels = first->first;
  const std::shared_ptr<Target> target = first->second;
  if (next_due_ = target->due; now < next_due_) return false;
  const ScrapeJob& job = *target->job;
  target->due += job.interval * ((now - target->due) / job.interval + 1);
  if (!monitor_.stores.Owns(DeviceKey(HostIn(target->address)))) {
    target->up.reset();
    return true;
  }
  target->busy = true;
  lock.unlock();

  Result<void> done;
  if (!target->send) {
    HttpSettings settings = job.http;
    settings.url = job.scheme + "://" + target->address;
    settings.timeout = std::min(settings.timeout, std::max<Duration>(job.interval, 1s));
    settings.largest_answer = target->config->limits.unpacked_body;
    const Result<HttpSend> send = MakeHttpClient(settings);
    if (send) target->send = *send;
    if (!send) done = StatusOf(send);
  }
  if (done) done = Scrape(labels, *target, now);
  lock.lock();
  if (!done && target->up != false)
    log_(fmt::format("cannot scrape {}: {}", target->address, ToString(done.error())));
  target->up = done.has_value();
  target->busy = false;
  next_due_ = std::min(next_due_, target->due);
  return true;
}

void TargetScraper::AddMetrics(std::vector<Metric>& metrics) {
  std::map<std::pair<std::string, std::string>, bool> states;
  const std::scoped_lock lock(mutex_);
  for (const auto& [labels, target] : targets_) {
    if (target->up) states[{target->job->name, target->address}] = *target->up;
  }
  for (const auto& [key, up] : states)
    metrics.push_back({"walkdown_scrape_up",
                       "Whether a target's last scrape was read and stored whole",
                       up ? 1.0 : 0.0,
                       {{"scrape_job", key.first}, {"target", key.second}}});
}

}  // namespace walkdown::inline server
