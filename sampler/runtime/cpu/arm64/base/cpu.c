#include "base/cpu.h"

#include <sys/prctl.h>

#include "base/system.h"
#include "base/text.h"

bool cpu_has_sve; // for the assembly

void cpu_start(void) {
    cpu_has_sve = getauxval(AT_HWCAP) & HWCAP_SVE;
}

// An instruction of SVE would make the kernel save that state at each switch from then on.
unsigned cpu_vector_bits(void) {
    long length = SYSTEM(prctl, PR_SVE_GET_VL);
    return length < 0 ? 128 : 8 * (length & PR_SVE_VL_LEN_MASK);
}

void cpu_model(uint32_t model[CPU_MODEL_SIZE / 4]) {
    uint64_t id;
    if (!(getauxval(AT_HWCAP) & HWCAP_CPUID))
        return;
    __asm__ volatile("mrs %0, midr_el1" : "=r"(id)); // the kernel answers
    format((char *)model, CPU_MODEL_SIZE, "MIDR %lx", id & UINT32_MAX);
}

void sync_code(const void *start, size_t size) {
    __builtin___clear_cache((char *)start, (char *)start + size);
}
