// Events have times only if their queue was made for profiling. So Pat asks for that, and answers the program's
// questions as if it had not.
#include "queues.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pending.h"

enum { BUCKETS = 256, MOST_DEVICES = 256, TEXT_SIZE = 256 };

// Both lists only grow at their heads, so reading them needs no lock.
static struct device *devices;
static struct queue *queues[BUCKETS];
unsigned queue_count;

#define PREPEND(list, item)                                                                                            \
    for ((item)->next = *(list);                                                                                       \
         !__atomic_compare_exchange_n(list, &(item)->next, item, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED);)

#define DEVICE_INFO(device, question, value)                                                                           \
    (next.clGetDeviceInfo(device, question, sizeof(value), &(value), NULL) == CL_SUCCESS)

static handle whole_device(handle device) {
    for (handle parent = NULL; DEVICE_INFO(device, CL_DEVICE_PARENT_DEVICE, parent) && parent;)
        device = parent;
    return device;
}

// PoCL ends the process at a question that it does not know.
static bool has_extension(handle device, const char *name) {
    size_t size = 0;
    next.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *list = calloc(size + 1, 1);
    bool has = list && next.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, list, NULL) == CL_SUCCESS &&
               strstr(list, name);
    free(list);
    return has;
}

// A launcher may show each rank a device of its own, as the first of one. So a UUID is better than a place.
static void identify(handle device, handle platform, unsigned place, char identity[TEXT_SIZE]) {
    unsigned char uuid[CL_UUID_SIZE_KHR];
    if (has_extension(device, "cl_khr_device_uuid") && DEVICE_INFO(device, CL_DEVICE_UUID_KHR, uuid)) {
        for (unsigned i = 0; i < sizeof uuid; i++)
            snprintf(identity + 2 * i, 3, "%02x", uuid[i]);
        return;
    }
    char name[TEXT_SIZE / 2] = "";
    next.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    snprintf(identity, TEXT_SIZE, "%s %u", name, place);
}

static int describe(handle device) {
    char name[TEXT_SIZE] = "", identity[TEXT_SIZE];
    handle platform = NULL, peers[MOST_DEVICES];
    cl_ulong type = 0;
    cl_uint is_unified = 0, count = 0, place = 0;
    (void)(DEVICE_INFO(device, CL_DEVICE_NAME, name) + DEVICE_INFO(device, CL_DEVICE_PLATFORM, platform) +
           DEVICE_INFO(device, CL_DEVICE_TYPE, type) + DEVICE_INFO(device, CL_DEVICE_HOST_UNIFIED_MEMORY, is_unified));
    const cl_ulong all_types = 0xffffffff;
    next.clGetDeviceIDs(platform, all_types, MOST_DEVICES, peers, &count);
    while (place < count && place < MOST_DEVICES && peers[place] != device)
        place++;
    identify(device, platform, place, identity);
    next.clGetDeviceIDs(platform, type & ~(cl_ulong)CL_DEVICE_TYPE_DEFAULT, 0, NULL, &count);
    unsigned flags = is_unified || type & CL_DEVICE_TYPE_CPU ? XF_SHARES_MEMORY : 0;
    return pat_device_add(&(struct device_facts){"OPENCL", name, identity, count, flags});
}

static struct device *device_of(handle id) {
    struct device *device = __atomic_load_n(&devices, __ATOMIC_ACQUIRE);
    while (device && device->id != id)
        device = device->next;
    if (device || !(device = malloc(sizeof *device)))
        return device;
    *device = (struct device){.id = id, .number = describe(id)};
    PREPEND(&devices, device);
    return device;
}

static struct queue **bucket_of(handle id) {
    return &queues[mix(0, (uintptr_t)id) % BUCKETS];
}

static struct queue *find(handle id) {
    struct queue *queue = __atomic_load_n(bucket_of(id), __ATOMIC_ACQUIRE);
    while (queue && queue->id != id)
        queue = queue->next;
    return queue;
}

static struct queue *adopt(handle id, bool hides_profiling) {
    handle device_id = NULL;
    cl_ulong properties = 0;
    if (!id || next.clGetCommandQueueInfo(id, CL_QUEUE_DEVICE, sizeof device_id, &device_id, NULL) != CL_SUCCESS)
        return NULL;
    next.clGetCommandQueueInfo(id, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    struct device *device = device_of(whole_device(device_id));
    struct queue *old = find(id), *queue = old ?: calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    free(queue->properties);
    *queue = (struct queue){.id = id,
                            .number = old ? old->number : __atomic_fetch_add(&queue_count, 1, __ATOMIC_RELAXED),
                            .device = device,
                            .is_in_order = !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                            .hides_profiling = hides_profiling,
                            .next = queue->next};
    if (!old)
        PREPEND(bucket_of(id), queue);
    return queue;
}

// One that an extension's function made is seen only now.
struct queue *queue_of(handle id) {
    return find(id) ?: adopt(id, false);
}

static struct queue *queue_of_event(handle event) {
    handle id = NULL;
    if (event)
        next.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof id, &id, NULL);
    return find(id);
}

queue_set queues_of_events(cl_uint count, const handle *events) {
    if (queue_count <= 1)
        return QUEUE_BIT(0);
    queue_set set = 0;
    for (cl_uint i = 0; events && i < count; i++) {
        const struct queue *queue = queue_of_event(events[i]);
        set |= queue ? QUEUE_BIT(queue->number) | queue->awaited : 0;
    }
    return set;
}

static bool lacks_profiling(cl_ulong properties) {
    return !(properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

handle wrap_clCreateCommandQueue(handle context, handle device, cl_ulong properties, cl_int *error) {
    handle id = lacks_profiling(properties)
                    ? next.clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, error)
                    : NULL;
    bool is_changed = id != NULL;
    id = id ?: next.clCreateCommandQueue(context, device, properties, error);
    adopt(id, is_changed);
    return id;
}

// The list has pairs of a key and a value, and then a zero.
handle wrap_clCreateCommandQueueWithProperties(handle context, handle device, const cl_ulong *properties,
                                               cl_int *error) {
    size_t length = 0, bits = 0;
    for (; properties && properties[length]; length += 2)
        bits = properties[length] == CL_QUEUE_PROPERTIES ? length + 1 : bits;
    cl_ulong *list = !bits || lacks_profiling(properties[bits]) ? calloc(length + 3, sizeof *list) : NULL;
    handle id = NULL;
    if (list) {
        for (size_t i = 0; i < length; i++)
            list[i] = properties[i];
        list[(bits ?: length + 1) - 1] = CL_QUEUE_PROPERTIES;
        list[bits ?: length + 1] |= CL_QUEUE_PROFILING_ENABLE;
        id = next.clCreateCommandQueueWithProperties(context, device, list, error);
    }
    struct queue *queue = adopt(id, true);
    if (queue && properties) {
        queue->properties_size = (length + 1) * sizeof *list;
        queue->properties = memcpy(list, properties, queue->properties_size);
    } else {
        free(list);
    }
    if (!id)
        adopt(id = next.clCreateCommandQueueWithProperties(context, device, properties, error), false);
    return id;
}

cl_int give_answer(const void *value, size_t size, size_t room, void *answer, size_t *answer_size) {
    if (answer && room < size)
        return CL_INVALID_VALUE;
    if (answer && size)
        memcpy(answer, value, size);
    if (answer_size)
        *answer_size = size;
    return CL_SUCCESS;
}

cl_int wrap_clGetCommandQueueInfo(handle id, ANSWER) {
    const struct queue *queue = find(id);
    bool is_changed = queue && queue->hides_profiling;
    if (question == CL_QUEUE_REFERENCE_COUNT)
        pending_collect(ANY_QUEUE);
    if (question == CL_QUEUE_PROPERTIES_ARRAY && is_changed &&
        next.clGetCommandQueueInfo(id, question, 0, NULL, &(size_t){0}) == CL_SUCCESS)
        return give_answer(queue->properties, queue->properties_size, room, answer, answer_size);
    cl_int error = next.clGetCommandQueueInfo(id, ANSWER_ARGUMENTS);
    if (question == CL_QUEUE_PROPERTIES && is_changed && answer && error == CL_SUCCESS)
        *(cl_ulong *)answer &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    return error;
}

cl_int wrap_clGetEventProfilingInfo(handle event, ANSWER) {
    const struct queue *queue = queue_of_event(event);
    return queue && queue->hides_profiling ? CL_PROFILING_INFO_NOT_AVAILABLE
                                           : next.clGetEventProfilingInfo(event, ANSWER_ARGUMENTS);
}
