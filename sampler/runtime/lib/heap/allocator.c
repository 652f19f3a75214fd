// The allocator's functions, for -g heap. Fortran's ALLOCATE comes through these.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "allocation.h"
#include "blocks.h"

void end_allocation(struct call call, void *address, size_t size) {
    call_stop_clock(call);
    // Samples in what follows are Pat's cost, and not the allocator's.
    if (call.node)
        call.guard->is_untimed = false;
    struct xf_node *source = call.node && address ? pat_call_detail(call.node, XF_HEAP, 0, XF_HEAP_VALUES) : NULL;
    if (source) {
        source->values[XF_HEAP_BYTES_ALLOCATED] += (int64_t)size;
        blocks_add((struct block){(uintptr_t)address, size, source});
    }
    call_leave(call);
}

static enum { UNPREPARED, PREPARING, PREPARED } state;

// dlsym frees its last error, so free must be known before anything has been allocated.
// That first allocation comes before any thread.
bool allocator_prepare(void) {
    if (state == UNPREPARED) {
        state = PREPARING;
        find_next_definitions();
        operators_prepare();
        state = PREPARED;
    }
    return state == PREPARED;
}

#define ALLOCATOR(name, parameters, arguments, size)                                                                   \
    EXPORT void *name parameters {                                                                                     \
        struct call call = ALLOCATOR_BEGIN(#name);                                                                     \
        void *address = NEXT(name) arguments;                                                                          \
        end_allocation(call, address, size);                                                                           \
        return address;                                                                                                \
    }

ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)

// mimalloc has its own of these two, and of reallocarray.
#define COPIER(name, parameters, arguments)                                                                            \
    EXPORT char *(name)parameters {                                                                                    \
        struct call call = ALLOCATOR_BEGIN(#name);                                                                     \
        char *copy = NEXT(name) arguments;                                                                             \
        end_allocation(call, copy, copy ? strlen(copy) + 1 : 0);                                                       \
        return copy;                                                                                                   \
    }

COPIER(strdup, (const char *text), (text))
COPIER(strndup, (const char *text, size_t most), (text, most))

EXPORT void *calloc(size_t count, size_t size) {
    // Before glibc 2.34, dlsym calls calloc, and manages without.
    if (state == PREPARING)
        return NULL;
    struct call call = ALLOCATOR_BEGIN("calloc");
    void *address = NEXT(calloc)(count, size);
    end_allocation(call, address, count * size);
    return address;
}

EXPORT int posix_memalign(void **address, size_t alignment, size_t size) {
    struct call call = ALLOCATOR_BEGIN("posix_memalign");
    int error = NEXT(posix_memalign)(address, alignment, size);
    end_allocation(call, error ? NULL : *address, size);
    return error;
}

// A block leaves the table first: once it is free, another thread may be given its address.
EXPORT void *realloc(void *old, size_t size) {
    struct block block = blocks_remove(old);
    struct call call = ALLOCATOR_BEGIN("realloc");
    void *address = NEXT(realloc)(old, size);
    end_allocation(call, address, size);
    if (!address && size && block.source)
        blocks_add(block);
    return address;
}

EXPORT void *reallocarray(void *old, size_t count, size_t size) {
    struct block block = blocks_remove(old);
    struct call call = ALLOCATOR_BEGIN("reallocarray");
    void *address = NEXT(reallocarray)(old, count, size);
    end_allocation(call, address, count * size);
    if (!address && count && size && block.source)
        blocks_add(block);
    return address;
}

EXPORT void free(void *address) {
    blocks_remove(address);
    struct call call = ALLOCATOR_BEGIN("free");
    NEXT(free)(address);
    call_end(call);
}
