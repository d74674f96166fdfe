// A libcuda.so for tests, which lets the unchanged host code drive the unchanged kernels without a GPU.
//
// A stream's work is put off until something waits for it, so a host that does not wait reads stale memory
// and fails its test. Device memory starts as rubbish and ends at a guard page. Every other launch runs its
// threads in reverse. The environment can ask for faults:
//
//   EMULATOR_GPUS=N                   so many devices (default 1)
//   EMULATOR_FAIL=FUNCTION:CALL:CODE  that call of that function, counted from 1, returns that CUresult;
//                                     CALL 0 means every call. Code 700 or more also kills the context.
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "device.hpp"
// The order matters: the header above makes this compile.
#include "../cuda/select.cu"

namespace {

constexpr int SUCCESS = 0, INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500, FIRST_FATAL = 700;
constexpr int MULTIPROCESSOR_COUNT = 16;
constexpr size_t PAGE = 4096;

struct Context {
    std::atomic<int> fatal{SUCCESS};
};

struct Stream {
    Context* context;
    std::deque<std::function<void()>> work;

    int finish() {
        for (; !work.empty(); work.pop_front()) {
            if (context->fatal == SUCCESS) work.front()();
        }
        return context->fatal;
    }
};

struct Event {
    Stream* recorded_on = nullptr;
};

using Kernel = decltype(&select_pointing);

Context contexts[8];
thread_local Context* current;
std::mutex mutex;
std::map<const char*, size_t> device_blocks;

int injected(const char* function) {
    static const std::string plan = std::getenv("EMULATOR_FAIL") ?: "";
    static std::atomic<int> calls;
    int call, code;
    if (std::sscanf(plan.c_str(), (std::string(function) + ":%d:%d").c_str(), &call, &code) != 2) return SUCCESS;
    if (++calls != call && call != 0) return SUCCESS;
    if (code >= FIRST_FATAL && current) current->fatal = code;
    return code;
}

int refusal(const char* function) { return !current ? INVALID_CONTEXT : injected(function) ?: current->fatal.load(); }

bool on_device(const char* start, size_t bytes) {
    const std::lock_guard lock(mutex);
    auto block = device_blocks.upper_bound(start);
    return block != device_blocks.begin() && (--block, start + bytes <= block->first + block->second);
}

int enqueue(Stream* stream, const char* device, size_t bytes, std::function<void()> work) {
    if (stream->context != current) return INVALID_CONTEXT;
    if (!on_device(device, bytes)) return INVALID_VALUE;
    stream->work.push_back(std::move(work));
    return SUCCESS;
}

template <class T>
T argument(void** arguments, int place) {
    return *static_cast<T*>(arguments[place]);
}

template <class T, class Value>
int give(T* out, Value value) {
    *out = value;
    return SUCCESS;
}

}  // namespace

#define CHECKED(result) (refusal(__func__) ?: (result))

extern "C" {

int cuInit(unsigned) { return injected(__func__); }
int cuDeviceGetCount(int* count) { return give(count, std::atoi(std::getenv("EMULATOR_GPUS") ?: "1")); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetAttribute(int* value, int attribute, int) { return give(value, attribute == MULTIPROCESSOR_COUNT ? 2 : 0); }
int cuDeviceGetName(char* name, int room, int) { return std::snprintf(name, room, "emulated GPU") < 0; }
int cuDevicePrimaryCtxRetain(Context** context, int device) { return give(context, &contexts[device]); }
int cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
int cuCtxGetCurrent(Context** context) { return give(context, current); }
int cuCtxSetCurrent(Context* context) { return give(&current, context); }

int cuModuleLoadData(const void** module, const char* ptx) {
    return CHECKED(std::strstr(ptx, ".entry select_pointing") ? give(module, ptx) : INVALID_VALUE);
}
int cuModuleUnload(void*) { return SUCCESS; }
int cuModuleGetFunction(Kernel* kernel, void*, const char* name) {
    if (std::strcmp(name, "select_thesis") == 0) return CHECKED(give(kernel, select_thesis));
    return CHECKED(std::strcmp(name, "select_pointing") == 0 ? give(kernel, select_pointing) : NOT_FOUND);
}

int cuStreamCreate(Stream** stream, unsigned) { return CHECKED(give(stream, new Stream{current, {}})); }
int cuStreamSynchronize(Stream* stream) { return injected(__func__) ?: stream->finish(); }
int cuStreamWaitEvent(Stream*, Event*, unsigned) { return CHECKED(SUCCESS); }
// It is never freed, as events may still name it.
int cuStreamDestroy_v2(Stream* stream) { return stream->finish(); }
int cuEventCreate(Event** event, unsigned) { return CHECKED(give(event, new Event)); }
int cuEventRecord(Event* event, Stream* stream) { return CHECKED(give(&event->recorded_on, stream)); }
int cuEventSynchronize(Event* event) {
    Stream* stream = std::exchange(event->recorded_on, nullptr);
    return stream ? injected(__func__) ?: stream->finish() : SUCCESS;
}
int cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

int cuMemAlloc_v2(char** start, size_t bytes) {
    if (const int code = refusal(__func__)) return code;
    const size_t pages = (bytes + PAGE - 1) / PAGE * PAGE;
    char* base = static_cast<char*>(mmap(nullptr, pages + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (base == MAP_FAILED || mprotect(base + pages, PAGE, PROT_NONE) != 0) emulator::fail("out of memory");
    std::memset(base, 0x7b, pages);
    const std::lock_guard lock(mutex);
    device_blocks[base + pages - bytes] = bytes;
    return give(start, base + pages - bytes);
}
int cuMemFree_v2(char* start) {
    const std::lock_guard lock(mutex);
    const size_t slack = reinterpret_cast<size_t>(start) % PAGE;
    return munmap(start - slack, slack + device_blocks.extract(start).mapped() + PAGE) != 0;
}
int cuMemHostAlloc(void** start, size_t bytes, unsigned) { return CHECKED(give(start, std::malloc(bytes))); }
int cuMemFreeHost(void* start) { return std::free(start), SUCCESS; }
int cuMemHostRegister_v2(void*, size_t, unsigned) { return CHECKED(SUCCESS); }
int cuMemHostUnregister(void*) { return CHECKED(SUCCESS); }

int cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, to, bytes, [=] { std::memcpy(to, from, bytes); }));
}
int cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, from, bytes, [=] { std::memcpy(to, from, bytes); }));
}
int cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Stream* stream) {
    return CHECKED(enqueue(stream, to, bytes, [=] { std::memset(to, value, bytes); }));
}

int cuLaunchKernel(Kernel kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                   Stream* stream, void** arguments, void**) {
    static std::atomic<unsigned> launches;
    const std::function<void()> call =
        std::bind(kernel, argument<Point*>(arguments, 0), argument<u32*>(arguments, 1), argument<u32>(arguments, 2),
                  argument<Settings>(arguments, 3), argument<u32*>(arguments, 4), argument<u32>(arguments, 5),
                  argument<Results*>(arguments, 6));
    const bool reverse = launches++ % 2;
    if (blocks == 0 || threads == 0 || threads % 32 != 0 || threads > 256) return INVALID_VALUE;
    return CHECKED(enqueue(stream, argument<char*>(arguments, 6), sizeof(Results),
                           [=] { emulator::launch(blocks, threads, reverse, call); }));
}

}  // extern "C"
