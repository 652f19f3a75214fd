// The commands that move or fill memory. A mapping counts as the copies that a device with memory of its own makes.
#include "command.h"
#include "ranges.h"

static unsigned with_host(cl_uint blocks) {
    return REQUEST_LAUNCHES | REQUEST_USES_HOST | (blocks ? REQUEST_WAITS : 0);
}

// OpenCL has no word for pinned memory. What it has mapped is the only kind that drivers know to be.
static struct operation transfer(enum xf_sort sort, const void *host, size_t bytes) {
    return (struct operation){.sort = sort,
                              .bytes = bytes,
                              .host = (uintptr_t)host,
                              .memory = ranges_hold(&mappings, host) ? XF_PINNED : XF_PAGEABLE};
}

static struct operation moving(enum xf_sort sort, size_t bytes) {
    return (struct operation){.sort = sort, .bytes = bytes};
}

static size_t volume(const size_t *region) {
    return region[0] * region[1] * region[2];
}

static size_t image_bytes(handle image, const size_t *region) {
    size_t element = 0;
    next.clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element, &element, NULL);
    return element * volume(region);
}

cl_int wrap_clEnqueueReadBuffer(handle queue, handle buffer, cl_uint blocks, size_t offset, size_t size, void *host,
                                EVENTS) {
    return ENQUEUE(with_host(blocks), next.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, host, NEW_EVENTS),
                   transfer(XF_FROM_DEVICE, host, size));
}

cl_int wrap_clEnqueueWriteBuffer(handle queue, handle buffer, cl_uint blocks, size_t offset, size_t size,
                                 const void *host, EVENTS) {
    return ENQUEUE(with_host(blocks), next.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, NEW_EVENTS),
                   transfer(XF_TO_DEVICE, host, size));
}

cl_int wrap_clEnqueueCopyBuffer(handle queue, handle from, handle to, size_t from_offset, size_t to_offset, size_t size,
                                EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, NEW_EVENTS),
                   moving(XF_ON_DEVICE, size));
}

cl_int wrap_clEnqueueFillBuffer(handle queue, handle buffer, const void *pattern, size_t pattern_size, size_t offset,
                                size_t size, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, NEW_EVENTS),
                   moving(XF_FILL, size));
}

// Where a rectangle starts. A pitch of 0 means that there are no gaps.
static const char *corner(const char *host, const size_t *origin, const size_t *region, size_t row, size_t slice) {
    row = row ?: region[0];
    return host + origin[0] + origin[1] * row + origin[2] * (slice ?: region[1] * row);
}

cl_int wrap_clEnqueueReadBufferRect(handle queue, handle buffer, cl_uint blocks, const size_t *origin,
                                    const size_t *host_origin, const size_t *region, size_t row, size_t slice,
                                    size_t host_row, size_t host_slice, void *host, EVENTS) {
    return ENQUEUE(with_host(blocks),
                   next.clEnqueueReadBufferRect(queue, buffer, blocks, origin, host_origin, region, row, slice,
                                                host_row, host_slice, host, NEW_EVENTS),
                   transfer(XF_FROM_DEVICE, corner(host, host_origin, region, host_row, host_slice), volume(region)));
}

cl_int wrap_clEnqueueWriteBufferRect(handle queue, handle buffer, cl_uint blocks, const size_t *origin,
                                     const size_t *host_origin, const size_t *region, size_t row, size_t slice,
                                     size_t host_row, size_t host_slice, const void *host, EVENTS) {
    return ENQUEUE(with_host(blocks),
                   next.clEnqueueWriteBufferRect(queue, buffer, blocks, origin, host_origin, region, row, slice,
                                                 host_row, host_slice, host, NEW_EVENTS),
                   transfer(XF_TO_DEVICE, corner(host, host_origin, region, host_row, host_slice), volume(region)));
}

cl_int wrap_clEnqueueCopyBufferRect(handle queue, handle from, handle to, const size_t *from_origin,
                                    const size_t *to_origin, const size_t *region, size_t from_row, size_t from_slice,
                                    size_t to_row, size_t to_slice, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region, from_row, from_slice,
                                                to_row, to_slice, NEW_EVENTS),
                   moving(XF_ON_DEVICE, volume(region)));
}

cl_int wrap_clEnqueueReadImage(handle queue, handle image, cl_uint blocks, const size_t *origin, const size_t *region,
                               size_t row, size_t slice, void *host, EVENTS) {
    return ENQUEUE(with_host(blocks),
                   next.clEnqueueReadImage(queue, image, blocks, origin, region, row, slice, host, NEW_EVENTS),
                   transfer(XF_FROM_DEVICE, host, image_bytes(image, region)));
}

cl_int wrap_clEnqueueWriteImage(handle queue, handle image, cl_uint blocks, const size_t *origin, const size_t *region,
                                size_t row, size_t slice, const void *host, EVENTS) {
    return ENQUEUE(with_host(blocks),
                   next.clEnqueueWriteImage(queue, image, blocks, origin, region, row, slice, host, NEW_EVENTS),
                   transfer(XF_TO_DEVICE, host, image_bytes(image, region)));
}

cl_int wrap_clEnqueueCopyImage(handle queue, handle from, handle to, const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, NEW_EVENTS),
                   moving(XF_ON_DEVICE, image_bytes(from, region)));
}

cl_int wrap_clEnqueueCopyImageToBuffer(handle queue, handle image, handle buffer, const size_t *origin,
                                       const size_t *region, size_t offset, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, NEW_EVENTS),
                   moving(XF_ON_DEVICE, image_bytes(image, region)));
}

cl_int wrap_clEnqueueCopyBufferToImage(handle queue, handle buffer, handle image, size_t offset, const size_t *origin,
                                       const size_t *region, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES,
                   next.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, NEW_EVENTS),
                   moving(XF_ON_DEVICE, image_bytes(image, region)));
}

cl_int wrap_clEnqueueFillImage(handle queue, handle image, const void *colour, const size_t *origin,
                               const size_t *region, EVENTS) {
    return ENQUEUE(REQUEST_LAUNCHES, next.clEnqueueFillImage(queue, image, colour, origin, region, NEW_EVENTS),
                   moving(XF_FILL, image_bytes(image, region)));
}

static struct operation migration(cl_uint count, const handle *buffers, cl_ulong flags) {
    struct operation operation = {.sort = flags & CL_MIGRATE_MEM_OBJECT_HOST ? XF_FROM_DEVICE : XF_TO_DEVICE};
    for (cl_uint i = 0; i < count; i++) {
        size_t size = 0;
        next.clGetMemObjectInfo(buffers[i], CL_MEM_SIZE, sizeof size, &size, NULL);
        operation.bytes += size;
    }
    return operation;
}

cl_int wrap_clEnqueueMigrateMemObjects(handle queue, cl_uint count, const handle *buffers, cl_ulong flags, EVENTS) {
    return ENQUEUE(flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? 0 : REQUEST_LAUNCHES,
                   next.clEnqueueMigrateMemObjects(queue, count, buffers, flags, NEW_EVENTS),
                   migration(count, buffers, flags));
}

// What is mapped only to be overwritten is not fetched, and what is mapped only to be read is not sent back.
static struct operation fetching(const void *host, size_t size, cl_ulong flags) {
    return (struct operation){.sort = XF_FROM_DEVICE,
                              .bytes = flags & CL_MAP_WRITE_INVALIDATE_REGION ? 0 : size,
                              .host = flags & CL_MAP_WRITE_INVALIDATE_REGION ? 0 : (uintptr_t)host};
}

static void note_mapping(const void *host, size_t size, cl_ulong flags) {
    ranges_add(&mappings, (struct range){host, size, flags != CL_MAP_READ});
}

void *wrap_clEnqueueMapBuffer(handle queue, handle buffer, cl_uint blocks, cl_ulong flags, size_t offset, size_t size,
                              EVENTS, cl_int *error) {
    void *host;
    cl_int *status = error ?: &(cl_int){0};
    if (ENQUEUE(
            with_host(blocks),
            (host = next.clEnqueueMapBuffer(queue, buffer, blocks, flags, offset, size, NEW_EVENTS, status), *status),
            fetching(host, size, flags)) == CL_SUCCESS)
        note_mapping(host, size, flags);
    return host;
}

void *wrap_clEnqueueMapImage(handle queue, handle image, cl_uint blocks, cl_ulong flags, const size_t *origin,
                             const size_t *region, size_t *row, size_t *slice, EVENTS, cl_int *error) {
    void *host;
    cl_int *status = error ?: &(cl_int){0};
    if (ENQUEUE(
            with_host(blocks),
            (host = next.clEnqueueMapImage(queue, image, blocks, flags, origin, region, row, slice, NEW_EVENTS, status),
             *status),
            fetching(host, image_bytes(image, region), flags)) == CL_SUCCESS)
        note_mapping(host, image_bytes(image, region), flags);
    return host;
}

cl_int wrap_clEnqueueSVMMap(handle queue, cl_uint blocks, cl_ulong flags, void *host, size_t size, EVENTS) {
    cl_int error = ENQUEUE(with_host(blocks), next.clEnqueueSVMMap(queue, blocks, flags, host, size, NEW_EVENTS),
                           fetching(host, size, flags));
    if (error == CL_SUCCESS)
        note_mapping(host, size, flags);
    return error;
}

static struct operation sending_back(struct range mapping) {
    return (struct operation){.sort = XF_TO_DEVICE, .bytes = mapping.size, .host = (uintptr_t)mapping.start};
}

cl_int wrap_clEnqueueUnmapMemObject(handle queue, handle buffer, void *host, EVENTS) {
    struct range mapping = ranges_remove(&mappings, host);
    return ENQUEUE(mapping.is_written ? REQUEST_LAUNCHES : 0,
                   next.clEnqueueUnmapMemObject(queue, buffer, host, NEW_EVENTS), sending_back(mapping));
}

cl_int wrap_clEnqueueSVMUnmap(handle queue, void *host, EVENTS) {
    struct range mapping = ranges_remove(&mappings, host);
    return ENQUEUE(mapping.is_written ? REQUEST_LAUNCHES : 0, next.clEnqueueSVMUnmap(queue, host, NEW_EVENTS),
                   sending_back(mapping));
}

void *wrap_clSVMAlloc(handle context, cl_ulong flags, size_t size, cl_uint alignment) {
    void *memory = next.clSVMAlloc(context, flags, size, alignment);
    if (memory)
        ranges_add(&shared_memory, (struct range){memory, size, false});
    return memory;
}

void wrap_clSVMFree(handle context, void *memory) {
    ranges_remove(&shared_memory, memory);
    next.clSVMFree(context, memory);
}

cl_int wrap_clEnqueueSVMFree(handle queue, cl_uint count, void **memories, void *routine, void *data, EVENTS) {
    for (cl_uint i = 0; memories && !routine && i < count; i++)
        ranges_remove(&shared_memory, memories[i]);
    return next.clEnqueueSVMFree(queue, count, memories, routine, data, awaited_count, awaited, event);
}

static struct operation shared_copy(void *to, const void *from, size_t size) {
    bool is_to_device = ranges_hold(&shared_memory, to);
    if (is_to_device == ranges_hold(&shared_memory, from))
        return moving(XF_ON_DEVICE, size);
    return is_to_device ? transfer(XF_TO_DEVICE, from, size) : transfer(XF_FROM_DEVICE, to, size);
}

cl_int wrap_clEnqueueSVMMemcpy(handle queue, cl_uint blocks, void *to, const void *from, size_t size, EVENTS) {
    return ENQUEUE(with_host(blocks), next.clEnqueueSVMMemcpy(queue, blocks, to, from, size, NEW_EVENTS),
                   shared_copy(to, from, size));
}

cl_int wrap_clEnqueueSVMMemFill(handle queue, void *memory, const void *pattern, size_t pattern_size, size_t size,
                                EVENTS) {
    return ENQUEUE(with_host(false), next.clEnqueueSVMMemFill(queue, memory, pattern, pattern_size, size, NEW_EVENTS),
                   moving(XF_FILL, size));
}
