// The allocator's functions, for -g heap. C++'s new and Fortran's ALLOCATE come through these.
#include <malloc.h>
#include <stdlib.h>

#include "blocks.h"
#include "callpath/call.h"

static void end_allocation(struct call call, void *address, size_t size) {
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
static void prepare(void) {
    if (state != UNPREPARED)
        return;
    state = PREPARING;
    find_next_definitions();
    state = PREPARED;
}

#define BEGIN(name)                                                                                                    \
    ({                                                                                                                 \
        static struct wrapped wrapped = {#name, "HEAP", 0, 0};                                                         \
        prepare();                                                                                                     \
        struct call begun = pat_call_enter(&wrapped, __builtin_dwarf_cfa());                                           \
        call_start_frequent_clock(begun, FREQUENT_LIBRARY);                                                            \
        begun;                                                                                                         \
    })

#define ALLOCATOR(name, parameters, arguments, size)                                                                   \
    EXPORT void *name parameters {                                                                                     \
        struct call call = BEGIN(name);                                                                                \
        void *address = NEXT(name) arguments;                                                                          \
        end_allocation(call, address, size);                                                                           \
        return address;                                                                                                \
    }

ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)

EXPORT void *calloc(size_t count, size_t size) {
    // Before glibc 2.34, dlsym calls calloc, and manages without.
    if (state == PREPARING)
        return NULL;
    struct call call = BEGIN(calloc);
    void *address = NEXT(calloc)(count, size);
    end_allocation(call, address, count * size);
    return address;
}

EXPORT int posix_memalign(void **address, size_t alignment, size_t size) {
    struct call call = BEGIN(posix_memalign);
    int error = NEXT(posix_memalign)(address, alignment, size);
    end_allocation(call, error ? NULL : *address, size);
    return error;
}

// A block leaves the table first: once it is free, another thread may be given its address.
EXPORT void *realloc(void *old, size_t size) {
    struct block block = blocks_remove(old);
    struct call call = BEGIN(realloc);
    void *address = NEXT(realloc)(old, size);
    end_allocation(call, address, size);
    if (!address && size && block.source)
        blocks_add(block);
    return address;
}

EXPORT void free(void *address) {
    blocks_remove(address);
    struct call call = BEGIN(free);
    NEXT(free)(address);
    call_end(call);
}
