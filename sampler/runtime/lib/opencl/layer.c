// The loader takes this library for a layer. It is the first in the list, and so the nearest to the driver: the user's
// own layers see the program's calls, and none of Pat's.
#include <dlfcn.h>

#include "queues.h"

enum { ENTRIES = 133 };

struct functions next;

EXPORT cl_int clGetLayerInfo(ANSWER) {
    const cl_uint version = CL_LAYER_API_VERSION_100;
    if (question == CL_LAYER_API_VERSION)
        return give_answer(&version, sizeof version, room, answer, answer_size);
    return question == CL_LAYER_NAME ? give_answer("Pat", sizeof "Pat", room, answer, answer_size) : CL_INVALID_VALUE;
}

// A process may have several loaders, as when a Python package brings its own, and may close one. Each of them finds
// the driver through the object that it is given, so the first serves for all, and is kept.
static void follow(void *const *target) {
#define USED(index, result, name, ...) next.name = (name##_type *)target[index];
#define WRAPPED USED
#include "functions.def"
#undef USED
#undef WRAPPED
    Dl_info loader;
    if (dladdr((void *)next.clFinish, &loader) && !dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        forget_failed_look_up();
}

// An entry that is left empty passes through.
EXPORT cl_int clInitLayer(cl_uint target_count, void *const *target, cl_uint *count, void *const **table) {
    static void *const wrappers[ENTRIES] = {
#define USED(...)
#define WRAPPED(index, result, name, ...) [index] = (void *)wrap_##name,
#include "functions.def"
    };
    if (target_count < ENTRIES)
        return CL_INVALID_VALUE;
    if (!next.clFinish)
        follow(target);
    *count = ENTRIES;
    *table = wrappers;
    return CL_SUCCESS;
}
