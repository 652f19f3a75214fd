// CUDA's driver loads this library as it starts, and this finds CUPTI.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "api.h"
#include "calls.h"
#include "device/cupti.h"
#include "device/device.h"
#include "records.h"

struct cuda cuda;

#define FIND(name, ...) has_all &= (*(void **)&cuda.name = dlsym(library, #name)) != NULL;

static bool find_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool has_all = library != NULL;
    DRIVER_FUNCTIONS(FIND)
    return has_all;
}

// A CUPTI that is newer than the driver does not work with it.
static void *open_in(const char *folder, int mode) {
    enum { OLDEST = 12 };
    int version = 0;
    cuda.cuDriverGetVersion(&version);
    char path[PATH_MAX];
    void *library = NULL;
    for (int major = version / 1000; !library && major >= OLDEST - 1; major--) {
        snprintf(path, sizeof path, major >= OLDEST ? "%slibcupti.so.%d" : "%slibcupti.so", folder, major);
        library = dlopen(path, RTLD_LAZY | mode);
    }
    return library;
}

// Toolkits keep it in a folder of its own, which their modules seldom put on the search path.
static void *open_in_toolkit(const char *toolkit) {
    static const char *const folders[] = {"extras/CUPTI/lib64", "lib64", "lib"};
    char folder[PATH_MAX / 2];
    void *library = NULL;
    for (unsigned i = 0; toolkit && *toolkit && !library && i < COUNT_OF(folders); i++) {
        snprintf(folder, sizeof folder, "%s/%s/", toolkit, folders[i]);
        library = open_in(folder, 0);
    }
    return library;
}

static bool find_cupti(void) {
    static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDATOOLKIT_HOME"};
    void *library = open_in("", RTLD_NOLOAD) ?: open_in("", 0);
    for (unsigned i = 0; !library && i < COUNT_OF(variables); i++)
        library = open_in_toolkit(secure_getenv(variables[i]));
    library = library ?: open_in_toolkit("/usr/local/cuda");
    if (!library)
        return false;
    bool has_all = true;
    CUPTI_FUNCTIONS(FIND)
    return has_all;
}

static void stop(void) {
    records_stop();
    calls_unsubscribe();
}

static bool is_measuring;

static void give_way(void) {
    if (!is_measuring)
        return;
    stop();
    pat_device_warn("the program uses CUPTI itself, which serves one client, so CUDA is measured only up to here");
}

// What went wrong, or NULL.
static const char *start(void) {
    if (!find_driver())
        return "its driver is older than that of CUDA 11.4";
    if (!find_cupti())
        return "libcupti.so is not found; load the CUDA toolkit's module, or set CUDA_HOME, or put the library's "
               "folder "
               "on LD_LIBRARY_PATH";
    int error = pat_cupti_borrow(give_way) ? calls_subscribe() : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    if (error == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return "the program or another tool uses CUPTI, which serves one client";
    if ((is_measuring = !error && !(error = records_start())))
        return NULL;
    stop();
    static char text[128];
    snprintf(text, sizeof text, "CUPTI gave error %d; use the CUPTI of a toolkit that is no newer than the driver",
             error);
    return text;
}

// The driver takes 1 for success, and the program goes on in any case.
EXPORT int InitializeInjection(void) {
    static bool has_started;
    const char *reason = __atomic_test_and_set(&has_started, __ATOMIC_RELAXED) ? NULL : start();
    forget_failed_look_up();
    if (reason) {
        char text[256];
        snprintf(text, sizeof text, "CUDA is not measured, because %s", reason);
        pat_device_warn(text);
    }
    return 1;
}
