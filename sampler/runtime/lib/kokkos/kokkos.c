// A tool of Kokkos's. Where the host's threads run a kernel, it is timed here. A GPU's kernel has only been launched
// when Kokkos says that it has ended, so its label goes to the source that times it. No fence is asked for.
#include <string.h>

#include "device/construct.h"
#include "device/kokkos_callbacks.h"
#include "trace/region.h"

// The top byte of a kernel's device.
enum back_end { SERIAL, OPENMP, CUDA, HIP, OPENMP_TARGET, HPX, THREADS, SYCL, OPENACC, SPACE_SHIFT = 24 };

struct memory_space {
    char name[64];
};

#define CALL(routine)                                                                                                  \
    { .name = "Kokkos::" routine, .group = "KOKKOS" }
static struct wrapped loop = CALL("parallel_for"), reduction = CALL("parallel_reduce"), scan = CALL("parallel_scan"),
                      copy = CALL("deep_copy");

// The kernels and copies that Kokkos makes for a copy are a part of that.
static __thread struct construct running;
static __thread unsigned copies_inside;
static __thread char label[512]; // Kokkos may have freed its own by the end

static int host(void) {
    static struct known_device known;
    return DEVICE_ONCE(&known, pat_device_add(&(struct device_facts){"KOKKOS", "host", "host", 0, XF_IS_HOST}));
}

// Kernels do not nest, so one that is still open was left by an exception. It is counted, and has no time.
static void abandon(void) {
    if (running.is_open) {
        pat_device_end(&running.request, true);
        pat_device_count(&running.request, &running.operation);
    }
    running.is_open = false;
    copies_inside = 0;
}

static bool is_copying(void) {
    return running.is_open && running.operation.sort != XF_KERNEL;
}

static void explain_gpu(enum back_end space) {
    static bool has_explained;
    bool has_source = space == OPENMP_TARGET || space == OPENACC || (space == CUDA && pat_source_is_asked("cuda"));
    if (!has_source && !__atomic_test_and_set(&has_explained, __ATOMIC_RELAXED))
        pat_device_warn(space == CUDA ? "Kokkos runs kernels through CUDA, which is measured only with -g cuda"
                                      : "Kokkos runs kernels through a back end that Pat cannot time");
}

enum kernel { INSIDE, ON_HOST, ON_GPU };

static enum kernel begin(struct wrapped *call, const char *name, uint32_t device, void *cfa) {
    enum back_end space = device >> SPACE_SHIFT;
    if (space != SERIAL && space != OPENMP && space != THREADS) {
        explain_gpu(space);
        pat_device_label_kernels(name);
        return ON_GPU;
    }
    if (is_copying() && strncmp(name, "Kokkos::", strlen("Kokkos::")) == 0)
        return INSIDE;
    abandon();
    *label = '\0';
    strncat(label, name, sizeof label - 1);
    construct_launch(&running, call, (struct operation){.sort = XF_KERNEL, .device = host(), .name = label}, cfa);
    return ON_HOST;
}

static void end(enum kernel kernel) {
    if (kernel == ON_HOST)
        construct_finish(&running);
    else if (kernel == ON_GPU)
        pat_device_label_kernels(NULL);
}

#define KERNEL(pattern, call)                                                                                          \
    EXPORT void kokkosp_begin_##pattern(const char *name, uint32_t device, uint64_t *id) {                             \
        *id = begin(&call, name, device, ANCHOR());                                                                    \
    }                                                                                                                  \
    EXPORT void kokkosp_end_##pattern(uint64_t id) {                                                                   \
        end((enum kernel)id);                                                                                          \
    }

KERNEL(parallel_for, loop)
KERNEL(parallel_reduce, reduction)
KERNEL(parallel_scan, scan)

static bool is_host(const struct memory_space *space) {
    return strncmp(space->name, "Host", sizeof space->name) == 0;
}

// A view that is its own mirror is not copied. What touches a GPU's memory is for the GPU's source to count.
EXPORT void kokkosp_begin_deep_copy(struct memory_space to_space, const char *to_name, const void *to,
                                    struct memory_space from_space, const char *from_name, const void *from,
                                    uint64_t bytes) {
    (void)to_name;
    bool fills = strcmp(from_name, "Scalar") == 0;
    if (is_copying()) {
        copies_inside++;
    } else if (to != from && is_host(&to_space) && is_host(&from_space)) {
        abandon();
        struct operation operation = {.sort = fills ? XF_FILL : XF_ON_DEVICE, .device = host(), .bytes = bytes};
        construct_launch(&running, &copy, operation, ANCHOR());
    }
    __asm__ volatile(""); // a tail call would give up the frame that the stack is walked from
}

EXPORT void kokkosp_end_deep_copy(void) {
    if (copies_inside)
        copies_inside--;
    else if (is_copying())
        construct_finish(&running);
}

static const char regions; // it owns them

EXPORT void kokkosp_push_profile_region(const char *name) {
    pat_range_begin(&regions, name, ANCHOR());
    __asm__ volatile("");
}

EXPORT void kokkosp_pop_profile_region(void) {
    pat_range_end(&regions, ANCHOR());
    __asm__ volatile("");
}

EXPORT void kokkosp_init_library(int order, uint64_t version, uint32_t device_count, void *devices) {
    __typeof__(&kokkosp_init_library) other = pat_kokkos_restore_callbacks(kokkosp_init_library);
    if (other)
        other(order, version, device_count, devices);
}

EXPORT void kokkosp_request_tool_settings(uint32_t count, bool *needs_fences) {
    (void)count;
    *needs_fences = false;
}
