#include "profile/cpu_profiler.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace walkdown::inline profile {
namespace {

// With the header's page, under the 516 KiB for each CPU that any user may lock.
constexpr std::size_t kRingBytes = std::size_t{256} << 10U;
constexpr std::uint16_t kDeepestStack = 100;
// Beyond this, a new stack counts only towards its process and its innermost function.
constexpr std::size_t kMostBytes = std::size_t{8} << 20U;

// Zero beyond the end.
template <typename T>
T At(std::string_view record, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= record.size())
    std::memcpy(&value, record.substr(offset).begin(), sizeof value);
  return value;
}

std::string TextAt(std::string_view record, std::size_t offset) {
  return std::string(Before(record.substr(std::min(offset, record.size())), std::string_view("\0", 1)));
}

// A sample has its time after its process, and any other record has it last.
std::uint64_t TimeOf(const std::string& record) {
  return At<std::uint64_t>(
      record, At<perf_event_header>(record, 0).type == PERF_RECORD_SAMPLE ? 16 : record.size() - 8);
}

std::string Frame(std::string_view name) {
  std::string frame = Excerpt(name, 200);
  std::ranges::replace(frame, ';', ':');
  return frame.empty() ? "[unknown]" : frame;
}

}  // namespace

Result<std::unique_ptr<CpuProfiler>> CpuProfiler::OfCommand(int pid) {
  auto profiler = std::make_unique<CpuProfiler>();
  TRY(profiler->Open(pid));
  return profiler;
}

Result<std::unique_ptr<CpuProfiler>> CpuProfiler::OfProcesses(std::set<int> pids) {
  Result<std::unique_ptr<CpuProfiler>> profiler = OfCommand(-1);
  if (profiler) (*profiler)->only_ = std::move(pids);
  return profiler;
}

CpuProfiler::~CpuProfiler() {
  for (const Ring& ring : rings_) ::munmap(ring.memory.data(), ring.memory.size());
}

// An event that children inherit can be mapped only if it is of one CPU.
Result<void> CpuProfiler::Open(int pid) {
  perf_event_attr wanted{};
  wanted.size = sizeof wanted;
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.config = PERF_COUNT_SW_CPU_CLOCK;
  wanted.sample_period = 1'000'000'000 / kSamplesASecond;
  wanted.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
  wanted.sample_max_stack = kDeepestStack;
  wanted.exclude_kernel = wanted.exclude_hv = wanted.exclude_callchain_kernel = 1;
  wanted.mmap = wanted.comm = wanted.comm_exec = wanted.task = wanted.sample_id_all = 1;
  if (pid >= 0) wanted.disabled = wanted.enable_on_exec = wanted.inherit = 1;
  const std::size_t size = kRingBytes + static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  int failure = ENODEV;
  for (long cpu = 0; cpu < ::sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
    Descriptor event(
        static_cast<int>(::syscall(SYS_perf_event_open, &wanted, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
    void* const memory =
        event ? ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, *event, 0) : MAP_FAILED;
    if (memory == MAP_FAILED) {
      failure = errno;
    } else {
      rings_.push_back({std::move(event), {static_cast<char*>(memory), size}});
    }
  }
  if (rings_.empty()) return KernelFailure(failure, "perf events");
  return {};
}

void CpuProfiler::Drain() {
  std::vector<std::string> records;
  for (const Ring& ring : rings_) {
    auto& page = *reinterpret_cast<perf_event_mmap_page*>(ring.memory.data());
    const std::uint64_t head = std::atomic_ref(page.data_head).load(std::memory_order_acquire);
    const std::string_view data(ring.memory.last(kRingBytes).data(), kRingBytes);
    std::string bytes(data.substr(page.data_tail % kRingBytes, head - page.data_tail));
    bytes += data.substr(0, head - page.data_tail - bytes.size());
    std::atomic_ref(page.data_tail).store(head, std::memory_order_release);
    for (std::string_view rest = bytes; At<perf_event_header>(rest, 0).size >= sizeof(perf_event_header);) {
      records.emplace_back(rest.substr(0, At<perf_event_header>(rest, 0).size));
      rest.remove_prefix(records.back().size());
    }
  }
  // A process may map a file on one CPU, and run it on another.
  std::ranges::stable_sort(records, {}, TimeOf);
  for (const std::string& record : records) Take(record);
}

// The layouts are in perf_event_open(2). Each of these begins with a process.
void CpuProfiler::Take(std::string_view record) {
  const auto header = At<perf_event_header>(record, 0);
  const int pid = At<std::int32_t>(record, 8);
  if (header.type == PERF_RECORD_FORK && only_.contains(At<std::int32_t>(record, 12))) only_.insert(pid);
  if (!only_.empty() && !only_.contains(pid)) return;
  switch (header.type) {
    case PERF_RECORD_SAMPLE: Count(pid, record.substr(std::min<std::size_t>(32, record.size()))); break;
    case PERF_RECORD_MMAP:
      spaces_.Map(pid, At<std::uint64_t>(record, 16), At<std::uint64_t>(record, 24),
                  At<std::uint64_t>(record, 32), TextAt(record, 40));
      break;
    case PERF_RECORD_COMM:
      if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) spaces_.Exec(pid, TextAt(record, 16));
      break;
    case PERF_RECORD_FORK: spaces_.Fork(At<std::int32_t>(record, 12), pid); break;
    case PERF_RECORD_EXIT:
      if (pid == At<std::int32_t>(record, 16)) spaces_.End(pid);
      break;
    default: break;
  }
}

void CpuProfiler::Count(int pid, std::string_view chain) {
  std::vector<std::string> frames;
  for (std::size_t offset = 0; offset < chain.size(); offset += sizeof(std::uint64_t)) {
    const auto address = At<std::uint64_t>(chain, offset);
    if (address >= PERF_CONTEXT_MAX) continue;
    // A return address may lie just past its function.
    std::string frame = Frame(spaces_.FrameAt(pid, frames.empty() ? address : address - 1));
    // Without frame pointers, the rest is whatever the register held.
    if (frame == "[unknown]" && !frames.empty()) break;
    frames.push_back(std::move(frame));
  }
  frames.push_back(Frame(spaces_.NameOf(pid)));
  std::ranges::reverse(frames);
  std::string stack = Join(frames, ";");
  if (bytes_ > kMostBytes && !stacks_.contains(stack))
    stack = bytes_ > 2 * kMostBytes ? "[others]" : frames.front() + ";[others];" + frames.back();
  if (stacks_[stack]++ == 0) bytes_ += stack.size();
}

}  // namespace walkdown::inline profile
