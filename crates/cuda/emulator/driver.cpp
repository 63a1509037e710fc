// The calls of the CUDA driver that linkwise makes. Built as libcuda.so.1, this stands in for the driver, so the tests
// run the same binary, and every line of the same launch code, as a machine with a GPU does.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "platform.h"
// Only after the platform.
#include "../kernels/kernels.cu"

using namespace emulator;

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, NO_DEVICE = 100,
              INVALID_DEVICE = 101, INVALID_CONTEXT = 201, INVALID_PTX = 218, NOT_FOUND = 500, LAUNCH_FAILED = 719 };

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
bool is_initialised;
char the_context, the_module;
// As with the driver, each host thread must make the context its own.
thread_local void* current_context;
thread_local char message[256];

Status fail(Status status, const char* problem) {
    snprintf(message, sizeof message, "%s", problem);
    return status;
}

Status check(const char* problem) { return problem ? fail(INVALID_VALUE, problem) : SUCCESS; }

template <class Call> Status in_context(Call call) {
    if (current_context != &the_context) return fail(INVALID_CONTEXT, "invalid device context");
    pthread_mutex_lock(&mutex);
    const Status status = call();
    pthread_mutex_unlock(&mutex);
    return status;
}

Status check_device(int device) {
    if (!is_initialised) return fail(NOT_INITIALIZED, "initialization error");
    return device == 0 ? SUCCESS : fail(INVALID_DEVICE, "invalid device ordinal");
}

// The PTX is not run, but it must have each kernel, with arguments of the size that they have here.
bool match(Kernel& kernel, const char* ptx) {
    char text[128];
    snprintf(text, sizeof text, ".entry %s(", kernel.name);
    const char* entry = strstr(ptx, text);
    size_t bytes = 0;
    return entry && sscanf(entry, "%*[^[][%zu] ) .maxntid %u", &bytes, &kernel.most_threads) == 2 &&
           bytes == kernel.argument_bytes;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Status cuInit(unsigned flags) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible) return fail(NO_DEVICE, "no CUDA-capable device is detected");
    is_initialised = flags == 0;
    return check_device(0);
}

Status cuGetErrorString(Status, const char** text) { return *text = message, SUCCESS; }
Status cuDeviceGet(int* device, int ordinal) { return check_device(*device = ordinal); }
Status cuDevicePrimaryCtxRetain(void** context, int device) { return *context = &the_context, check_device(device); }
Status cuCtxSetCurrent(void* context) { return current_context = context, SUCCESS; }

Status cuDeviceGetName(char* name, int size, int device) {
    snprintf(name, size, "emulated GPU");
    return check_device(device);
}

Status cuCtxSynchronize() {
    return in_context([] { return SUCCESS; });
}

Status cuModuleLoadData(void** module, const char* ptx) {
    return in_context([=] {
        for (Kernel* kernel = Kernel::first; kernel; kernel = kernel->next) {
            if (!match(*kernel, ptx)) return fail(INVALID_PTX, "the PTX is stale: run scripts/compile_kernels.py");
        }
        return *module = &the_module, SUCCESS;
    });
}

Status cuModuleGetFunction(Kernel** function, void* module, const char* name) {
    return in_context([=] {
        for (*function = Kernel::first; *function && module == &the_module; *function = (*function)->next) {
            if (strcmp((*function)->name, name) == 0) return SUCCESS;
        }
        return fail(NOT_FOUND, "named symbol not found");
    });
}

Status cuMemGetInfo_v2(size_t* free, size_t* total) {
    return in_context([=] { return *free = free_bytes(), *total = total_bytes(), SUCCESS; });
}

Status cuMemAlloc_v2(uint64_t* address, size_t bytes) {
    return in_context([=] {
        if (bytes == 0) return fail(INVALID_VALUE, "an allocation of nothing");
        return (*address = allocate(bytes)) ? SUCCESS : fail(OUT_OF_MEMORY, "out of memory");
    });
}

Status cuMemFree_v2(uint64_t address) {
    const Status status = in_context([=] { return check(release(address) ? nullptr : "not an allocation"); });
    // A destructor cannot pass the error on.
    if (status != SUCCESS) fprintf(stderr, "cuMemFree: %s\n", message), abort();
    return status;
}

Status cuMemsetD32_v2(uint64_t address, unsigned value, size_t words) {
    return in_context([=] { return check(fill(address, value, words)); });
}

Status cuMemcpyHtoD_v2(uint64_t address, const void* host, size_t bytes) {
    return in_context([=] { return check(copy(address, const_cast<void*>(host), bytes, WRITE)); });
}

Status cuMemcpyDtoH_v2(void* host, uint64_t address, size_t bytes) {
    return in_context([=] { return check(copy(address, host, bytes, READ)); });
}

Status cuLaunchKernel(const Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                      void** extra) {
    return in_context([=] {
        if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || shared_bytes || stream || extra) {
            return check("only one-dimensional launches on the default stream are emulated");
        }
        if (block_x > kernel->most_threads) return check("more threads than the kernel's launch bounds allow");
        const char* problem = launch(kernel->entry, arguments[0], grid_x, block_x);
        if (!problem) return SUCCESS;
        snprintf(message, sizeof message, "%s, block %u, thread %u: %s", kernel->name, position.block, position.thread,
                 problem);
        return LAUNCH_FAILED;
    });
}
}
#pragma GCC visibility pop
