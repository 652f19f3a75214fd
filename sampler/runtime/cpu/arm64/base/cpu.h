// What the runtime needs to know of AArch64.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "base/anchor.h"

#define CPU_ARCHITECTURE "aarch64"

// Registers by their DWARF numbers.
enum { REGISTER_FRAME = 29, REGISTER_LINK, REGISTER_STACK, REGISTER_PC, REGISTER_COUNT };

// Bytes below the stack pointer that a function may use without moving it, and those that a call pushes.
enum { RED_ZONE = 0, CALL_PUSHES = 0, HAS_LINK_REGISTER = CALL_PUSHES == 0 };

// A kernel is built for pages of 4, 16 or 64 KiB.
enum { SMALLEST_PAGE = 4096 };
#define MEMORY_PAGE memory_page()

static inline size_t memory_page(void) {
    static size_t size;
    return size ?: (size = getauxval(AT_PAGESZ));
}

// For a kernel that does not tell the size. It has room for the longest vectors of SVE.
enum { LEAST_SIGNAL_FRAME = 10 << 10 };

// Whether glibc keeps a thread's variables above its descriptor, and whether Linux counts the first cache for the last.
enum { TLS_IS_ABOVE_THREAD = true, CACHE_EVENTS_ARE_OF_L1 = true };

// A step of the timer may be longer than a probe.
enum { TICK_IS_COARSE = true };

// The generic timer runs at 25 MHz to 1 GHz. It is scaled to between 2 and 4 GHz, so that a number of ticks is about as
// long on every CPU. Without the barrier it could be read before a short call has run. read_ticks does the same.
static inline uint64_t ticks(void) {
    uint64_t count, rate;
    __asm__ volatile("isb; mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(count), "=r"(rate));
    return count << __builtin_clz((uint32_t)rate);
}

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

// A return address may have been signed. The instruction is xpaclri, which older CPUs ignore.
static inline uintptr_t strip_signature(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

static inline void registers_of_context(uintptr_t registers[REGISTER_COUNT], const ucontext_t *context) {
    for (int i = 0; i < REGISTER_STACK; i++)
        registers[i] = context->uc_mcontext.regs[i];
    registers[REGISTER_STACK] = context->uc_mcontext.sp;
    registers[REGISTER_PC] = context->uc_mcontext.pc;
}

static inline void context_move_to(ucontext_t *context, uintptr_t pc) {
    context->uc_mcontext.pc = pc;
}

static inline uintptr_t *context_link(ucontext_t *context) {
    return (uintptr_t *)&context->uc_mcontext.regs[REGISTER_LINK];
}

// Whether the CPU keeps return addresses of its own to check those on the stack. Then chkfeat clears the bit.
static inline bool cpu_checks_returns(void) {
    register uintptr_t absent __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(absent));
    return !absent;
}

// Takes the registers that unwinding needs, as they are in the function that this is inlined into.
static inline __attribute__((always_inline)) void registers_here(uintptr_t registers[REGISTER_COUNT]) {
    __asm__ volatile("stp x19, x20, [%0, 19*8]\n"
                     "stp x21, x22, [%0, 21*8]\n"
                     "stp x23, x24, [%0, 23*8]\n"
                     "stp x25, x26, [%0, 25*8]\n"
                     "stp x27, x28, [%0, 27*8]\n"
                     "stp x29, x30, [%0, 29*8]\n"
                     "mov x16, sp\n"
                     "adr x17, .\n"
                     "stp x16, x17, [%0, 31*8]\n"
                     :
                     : "r"(registers)
                     : "x16", "x17", "x30", "memory");
}

// Goes back from the first instruction of a function to a byte of the call.
static inline void registers_before_call(uintptr_t registers[REGISTER_COUNT]) {
    registers[REGISTER_PC] = strip_signature(registers[REGISTER_LINK]) - 1;
}

// Unwind tables measure a frame that holds SVE vectors in VG: the 64-bit words in one. Only such a table asks.
static inline bool cpu_constant_register(uint64_t number, uintptr_t *value) {
    enum { REGISTER_VG = 46 };
    if (number != REGISTER_VG || !(getauxval(AT_HWCAP) & HWCAP_SVE))
        return false;
    register uintptr_t words __asm__("x0");
    __asm__ volatile(".inst 0x04e0e3e0" : "=r"(words)); // cntd x0
    *value = words;
    return true;
}

// Makes code that has just been written visible to the instruction caches of all cores.
void sync_code(const void *start, size_t size);

// Looks at the CPU, before any probe or trampoline runs.
void cpu_start(void);
unsigned cpu_vector_bits(void);

enum { CPU_MODEL_SIZE = 16 };

// "MIDR", and that register in hexadecimal. The converter knows the names.
void cpu_model(uint32_t model[CPU_MODEL_SIZE / 4]);

// Whether a dynamic relocation fills in a slot that calls go through. Code built with -fno-plt uses the second kind.
static inline bool is_function_slot(unsigned relocation_type, unsigned symbol_type) {
    return relocation_type == R_AARCH64_JUMP_SLOT || (relocation_type == R_AARCH64_GLOB_DAT && symbol_type == STT_FUNC);
}

// Room for the registers that a system call would not keep, at the greatest length.
enum { FRAGILE_VECTORS_SIZE = 35 * 256 };

// Whether a function may take or keep SVE vectors, which a system call would cut to 128 bits.
static inline bool has_fragile_vectors(const Elf64_Sym *symbol) {
    enum { VARIANT_PCS = 0x80 };
    return symbol->st_other & VARIANT_PCS && getauxval(AT_HWCAP) & HWCAP_SVE;
}
