// A libcuda.so for tests, which lets the unchanged host code drive the unchanged kernels without a GPU.
//
// A stream's work is put off until something waits for it, so a host that does not wait reads stale memory
// and fails its test. Device memory starts as rubbish and ends at a guard page. Every other launch runs its
// threads in reverse. It also stops a host that a real driver would let get away with these: a copy of memory that was
// never written, a copy to or from pageable memory, and a wait that spins. The environment can ask for more:
//
//   EMULATOR_GPUS=N                   so many devices (default 1); the second has memory pools
//   EMULATOR_RUN=source               run the CUDA source, and not the PTX that the host loads
//   EMULATOR_RUN=nothing              answer at once that no frame is kept, so that the host alone is timed
//   EMULATOR_FAIL=FUNCTION:CALL:CODE  that call of that function, counted from 1, returns that CUresult;
//                                     CALL 0 means every call. Code 700 or more also kills the context.
//                                     With code -N it takes N seconds. FUNCTION may be `exit`.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "fibers.hpp"
#include "kernel.hpp"

namespace {

constexpr int SUCCESS = 0, INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500, FIRST_FATAL = 700;
constexpr int ALREADY_REGISTERED = 712;
constexpr int MULTIPROCESSOR_COUNT = 16, MEMORY_POOLS_SUPPORTED = 115;
constexpr unsigned CONTEXT_BLOCKING_SYNC = 4, EVENT_BLOCKING_SYNC = 1, RESIDENT_THREADS = 768;
// The widest load needs this alignment.
constexpr size_t PAGE = 4096, ALIGNMENT = 16;
constexpr char RUBBISH = 0x7b;
constexpr unsigned RUBBISH_WORD = 0x7b7b7b7b;

struct Context {
    std::atomic<int> fatal{SUCCESS};
    std::atomic<bool> sleeps{false};
};

struct Stream {
    Context* context;
    std::deque<std::function<void()>> work;
    std::mutex mutex;

    int finish() {
        const std::lock_guard lock(mutex);
        for (; !work.empty(); work.pop_front()) {
            if (context->fatal == SUCCESS) work.front()();
        }
        return context->fatal;
    }
};

struct Event {
    bool sleeps;
    Stream* recorded_on = nullptr;
};

using emulator::Kernel;

Context contexts[8];
thread_local Context* current;
std::mutex mutex;
// Never destroyed, as a call that the host has given up may outlive `main`.
using Blocks = std::map<const char*, size_t>;
Blocks &device_blocks = *new Blocks, &pinned_blocks = *new Blocks;

const std::string run = std::getenv("EMULATOR_RUN") ?: "";
const bool runs_nothing = run == "nothing";

int injected(const char* function) {
    static const char* plan = std::getenv("EMULATOR_FAIL") ?: "";
    static std::atomic<int> calls;
    int call, code;
    if (std::sscanf(plan, (std::string(function) + ":%d:%d").c_str(), &call, &code) != 2) return SUCCESS;
    if (++calls != call && call != 0) return SUCCESS;
    if (code < 0) return sleep(-code), SUCCESS;
    if (code >= FIRST_FATAL && current) current->fatal = code;
    return code;
}

int refusal(const char* function) { return !current ? INVALID_CONTEXT : injected(function) ?: current->fatal.load(); }

bool is_among(const Blocks& blocks, const char* start, size_t bytes) {
    const std::lock_guard lock(mutex);
    auto block = blocks.upper_bound(start);
    return block != blocks.begin() && (--block, start + bytes <= block->first + block->second);
}

void copy(char* to, const char* from, size_t bytes, const char* on_host) {
    if (!is_among(pinned_blocks, on_host, bytes)) emulator::fail("a copy names memory that is pageable, or is gone");
    if (!runs_nothing || on_host == to) std::memcpy(to, from, bytes);
}

int wait_for(Stream* stream, bool sleeps) {
    if (!sleeps) emulator::fail("the host spins while it waits");
    return stream->finish();
}

int pin(void* start, size_t bytes) {
    const std::lock_guard lock(mutex);
    return pinned_blocks.emplace(static_cast<char*>(start), bytes).second ? SUCCESS : ALREADY_REGISTERED;
}

int unpin(void* start) {
    const std::lock_guard lock(mutex);
    return pinned_blocks.erase(static_cast<char*>(start)) ? SUCCESS : INVALID_VALUE;
}

int enqueue(Stream* stream, const char* device, size_t bytes, std::function<void()> work) {
    if (stream->context != current) return INVALID_CONTEXT;
    if (device && !is_among(device_blocks, device, bytes)) return INVALID_VALUE;
    const std::lock_guard lock(stream->mutex);
    stream->work.push_back(std::move(work));
    return SUCCESS;
}

const Kernel* find_kernel(std::string_view module, std::string_view name) {
    static const unsigned no_parameters[] = {0};
    static const Kernel idle{"", "", false, 1024, no_parameters, nullptr};
    if (runs_nothing) return &idle;
    const bool of_source = run == "source";
    for (const Kernel* kernel = Kernel::last; kernel; kernel = kernel->before) {
        const bool is_named = name.empty() || name == kernel->name;
        if (is_named && module == kernel->module && of_source == kernel->of_source) return kernel;
    }
    return nullptr;
}

template <class T, class Value>
int give(T* out, Value value) {
    *out = value;
    return SUCCESS;
}

}  // namespace

#define CHECKED(result) (refusal(__func__) ?: (result))

extern "C" {

int cuInit(unsigned) {
    [[maybe_unused]] static const int once = std::atexit([] { injected("exit"); });
    return injected(__func__);
}
int cuDeviceGetCount(int* count) { return give(count, std::atoi(std::getenv("EMULATOR_GPUS") ?: "1")); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
    if (attribute == MEMORY_POOLS_SUPPORTED) return give(value, device == 1);
    // A made-up answer could send the host down a path that no real GPU would.
    if (attribute != MULTIPROCESSOR_COUNT) emulator::fail("the host asks for an attribute that is not emulated");
    return give(value, 2);
}
int cuDeviceGetName(char* name, int room, int) { return std::snprintf(name, room, "emulated GPU") < 0; }
int cuDevicePrimaryCtxRetain(Context** context, int device) { return give(context, &contexts[device]); }
int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
    return give(&contexts[device].sleeps, flags == CONTEXT_BLOCKING_SYNC);
}
int cuDevicePrimaryCtxRelease_v2(int) { return injected(__func__); }
int cuCtxGetCurrent(Context** context) { return give(context, current); }
int cuCtxSetCurrent(Context* context) { return give(&current, context); }

int cuModuleLoadData(const char** module, const char* ptx) {
    const Kernel* kernel = find_kernel(ptx, "");
    if (!kernel) emulator::fail("the host loads other PTX than the emulator was built from");
    return CHECKED(give(module, kernel->module));
}
int cuModuleUnload(void*) { return injected(__func__); }
int cuModuleGetFunction(const Kernel** found, const char* module, const char* name) {
    const Kernel* kernel = find_kernel(module, name);
    return CHECKED(kernel ? give(found, kernel) : NOT_FOUND);
}
int cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const Kernel*, int threads, size_t, unsigned) {
    return CHECKED(give(blocks, RESIDENT_THREADS / threads));
}

int cuStreamCreate(Stream** stream, unsigned) { return CHECKED(give(stream, new Stream{current, {}, {}})); }
int cuStreamSynchronize(Stream* stream) { return injected(__func__) ?: wait_for(stream, stream->context->sleeps); }
// It is never freed, as events may still name it.
int cuStreamDestroy_v2(Stream* stream) { return injected(__func__) ?: stream->finish(); }
int cuEventCreate(Event** event, unsigned flags) { return CHECKED(give(event, new Event{(flags & EVENT_BLOCKING_SYNC) != 0})); }
int cuEventRecord(Event* event, Stream* stream) { return CHECKED(give(&event->recorded_on, stream)); }
int cuEventSynchronize(Event* event) {
    Stream* stream = std::exchange(event->recorded_on, nullptr);
    return stream ? injected(__func__) ?: wait_for(stream, event->sleeps) : SUCCESS;
}
int cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

int cuMemAlloc_v2(char** start, size_t bytes) {
    if (const int code = refusal(__func__)) return code;
    if (bytes == 0) return INVALID_VALUE;
    const size_t pages = (bytes + PAGE - 1) / PAGE * PAGE;
    char* base = static_cast<char*>(mmap(nullptr, pages + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (base == MAP_FAILED || mprotect(base + pages, PAGE, PROT_NONE) != 0) emulator::fail("out of memory");
    std::memset(base, RUBBISH, pages);
    const std::lock_guard lock(mutex);
    *start = base + (pages - bytes) / ALIGNMENT * ALIGNMENT;
    device_blocks[*start] = bytes;
    return SUCCESS;
}
int cuMemFree_v2(char* start) {
    if (const int code = injected(__func__)) return code;
    const std::lock_guard lock(mutex);
    char *base = start - reinterpret_cast<size_t>(start) % PAGE, *end = start + device_blocks.extract(start).mapped();
    for (; reinterpret_cast<size_t>(end) % PAGE != 0; ++end) {
        if (*end != RUBBISH) emulator::fail("a kernel has written past a buffer");
    }
    return munmap(base, end - base + PAGE) != 0;
}
int cuMemAllocAsync(char** start, size_t bytes, Stream*) { return cuMemAlloc_v2(start, bytes); }
int cuMemFreeAsync(char* start, Stream*) { return cuMemFree_v2(start); }
int cuMemHostAlloc(void** start, size_t bytes, unsigned) { return CHECKED(pin(*start = std::malloc(bytes), bytes)); }
int cuMemFreeHost(void* start) { return injected(__func__) ?: unpin(start) ?: (std::free(start), SUCCESS); }
int cuMemHostRegister_v2(void* start, size_t bytes, unsigned) {
    // Pinning brings every page in, which matters only to a timing.
    if (runs_nothing) madvise(start, bytes, MADV_POPULATE_WRITE);
    return CHECKED(pin(start, bytes));
}
int cuMemHostUnregister(void* start) { return injected(__func__) ?: unpin(start); }

int cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, to, bytes, [=] { copy(to, from, bytes, from); }));
}
int cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, from, bytes, [=] {
        copy(to, from, bytes, to);
        const unsigned *words = reinterpret_cast<const unsigned*>(from), *end = words + bytes / sizeof(unsigned);
        if (!runs_nothing && std::find(words, end, RUBBISH_WORD) != end) {
            emulator::fail("the host copies memory that was never written");
        }
        // A kernel's results begin with how many frames it has taken.
        if (runs_nothing) std::memset(to, 0xff, sizeof(unsigned));
    }));
}
int cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, to, bytes, [=] { std::memset(to, value, bytes); }));
}

int cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, Stream* stream, const void* const* given, void**) {
    if (blocks == 0 || threads == 0 || threads % 32 != 0 || threads > kernel->most_threads) return INVALID_VALUE;
    if (runs_nothing) return CHECKED(SUCCESS);
    static std::atomic<unsigned> launches;
    const bool reverse = launches++ % 2;
    std::vector<std::vector<char>> copies;
    for (const unsigned* bytes = kernel->parameter_bytes; *bytes != 0; ++bytes) {
        const char* argument = static_cast<const char*>(*given++);
        copies.emplace_back(argument, argument + *bytes);
    }
    return CHECKED(enqueue(stream, nullptr, 0, [=] {
        std::vector<const void*> arguments;
        for (const auto& copy : copies) arguments.push_back(copy.data());
        // Launches share memory, and atomics are emulated by plain reads and writes.
        static std::mutex one_at_a_time;
        const std::lock_guard lock(one_at_a_time);
        emulator::launch(blocks, threads, reverse, [&] { kernel->run(arguments.data()); });
    }));
}

}  // extern "C"
