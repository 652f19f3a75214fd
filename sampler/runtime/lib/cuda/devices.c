#include "devices.h"

#include <glob.h>
#include <stdio.h>

#include "api.h"
#include "device/device.h"

enum { MOST_DEVICES = 64, UUID_SIZE = 16 };

static int numbers[MOST_DEVICES];
static unsigned described;

// CUDA_VISIBLE_DEVICES hides some from the driver's count, but not from the kernel's.
static unsigned count_on_node(int visible) {
    glob_t found = {0};
    glob("/proc/driver/nvidia/gpus/*", GLOB_NOSORT, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count > (size_t)visible ? (unsigned)count : (unsigned)visible;
}

static int describe(int ordinal, unsigned on_node) {
    char name[256] = "", identity[2 * UUID_SIZE + 1];
    unsigned char uuid[UUID_SIZE] = {(unsigned char)ordinal};
    int device = ordinal, is_integrated = false;
    cuda.cuDeviceGet(&device, ordinal);
    cuda.cuDeviceGetName(name, sizeof name - 1, device);
    cuda.cuDeviceGetUuid_v2(uuid, device);
    cuda.cuDeviceGetAttribute(&is_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, device);
    for (unsigned i = 0; i < UUID_SIZE; i++)
        snprintf(identity + 2 * i, 3, "%02x", uuid[i]);
    return pat_device_add(
        &(struct device_facts){"CUDA", name, identity, on_node, is_integrated ? XF_SHARES_MEMORY : 0});
}

// Threads that come at once find the same numbers.
void devices_describe(void) {
    int count = 0;
    if (__atomic_load_n(&described, __ATOMIC_ACQUIRE) || cuda.cuDeviceGetCount(&count) != 0)
        return;
    unsigned on_node = count_on_node(count);
    count = count < MOST_DEVICES ? count : MOST_DEVICES;
    for (int ordinal = 0; ordinal < count; ordinal++)
        numbers[ordinal] = describe(ordinal, on_node);
    __atomic_store_n(&described, (unsigned)count, __ATOMIC_RELEASE);
}

int devices_number(uint32_t ordinal) {
    return ordinal < __atomic_load_n(&described, __ATOMIC_ACQUIRE) ? numbers[ordinal] : NO_DEVICE;
}
