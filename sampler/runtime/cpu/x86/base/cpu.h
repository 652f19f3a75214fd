// What the runtime needs to know of x86-64.
#pragma once

#include <cpuid.h>
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#include "base/anchor.h"

#define CPU_ARCHITECTURE "x86_64"

// Registers by their DWARF numbers.
enum { REGISTER_STACK = 7, REGISTER_PC = 16, REGISTER_COUNT };

// Bytes below the stack pointer that a function may use without moving it, and those that a call pushes.
enum { RED_ZONE = 128, CALL_PUSHES = 8, HAS_LINK_REGISTER = CALL_PUSHES == 0 };

enum { SMALLEST_PAGE = 4096, MEMORY_PAGE = SMALLEST_PAGE };

// For a kernel that does not tell the size.
enum { LEAST_SIGNAL_FRAME = 4096 };

// Whether glibc keeps a thread's variables above its descriptor, and whether Linux counts the first cache for the last.
enum { TLS_IS_ABOVE_THREAD = false, CACHE_EVENTS_ARE_OF_L1 = false };

enum { TICK_IS_COARSE = false };

static inline uint64_t ticks(void) {
    return __builtin_ia32_rdtsc();
}

static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline uintptr_t strip_signature(uintptr_t return_address) {
    return return_address;
}

static inline void registers_of_context(uintptr_t registers[REGISTER_COUNT], const ucontext_t *context) {
    static const uint8_t saved_as[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = (uintptr_t)context->uc_mcontext.gregs[saved_as[i]];
}

static inline void context_move_to(ucontext_t *context, uintptr_t pc) {
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
}

// Room for the registers that a system call would not keep.
enum { FRAGILE_VECTORS_SIZE = 0 };

// No register holds a return address.
static inline uintptr_t *context_link(ucontext_t *context) {
    (void)context;
    return 0;
}

// Whether the CPU keeps return addresses of its own to check those on the stack. Where it cannot, rdssp does nothing.
static inline bool cpu_checks_returns(void) {
    uintptr_t shadow_stack = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack));
    return shadow_stack != 0;
}

// Takes the registers that unwinding needs, as they are in the function that this is inlined into.
static inline __attribute__((always_inline)) void registers_here(uintptr_t registers[REGISTER_COUNT]) {
    __asm__ volatile("mov %%rbx, 3*8(%0)\n"
                     "mov %%rbp, 6*8(%0)\n"
                     "mov %%rsp, 7*8(%0)\n"
                     "mov %%r12, 12*8(%0)\n"
                     "mov %%r13, 13*8(%0)\n"
                     "mov %%r14, 14*8(%0)\n"
                     "mov %%r15, 15*8(%0)\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, 16*8(%0)\n"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

// Goes back from the first instruction of a function to a byte of the call.
static inline void registers_before_call(uintptr_t registers[REGISTER_COUNT]) {
    registers[REGISTER_PC] = *(const uintptr_t *)registers[REGISTER_STACK] - 1;
    registers[REGISTER_STACK] += sizeof(uintptr_t);
}

// Unwind tables name no register but those of a context.
static inline bool cpu_constant_register(uint64_t number, uintptr_t *value) {
    (void)number;
    (void)value;
    return false;
}

// The instruction caches follow every write.
static inline void sync_code(const void *start, size_t size) {
    (void)start;
    (void)size;
}

static inline void cpu_start(void) {
}

// Goes by the registers that the kernel saves. A virtual machine traps each cpuid, and __builtin_cpu_supports would
// add a dozen to the start of every process.
static inline unsigned cpu_vector_bits(void) {
    const unsigned avx_state = 0x04, avx512_state = 0xe0;
    unsigned model, brand, features, older_features, saved = 0;
    __cpuid(1, model, brand, features, older_features);
    if (features & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    return saved & avx512_state ? 512 : saved & avx_state ? 256 : 128;
}

enum { CPU_MODEL_SIZE = 52 };

static inline void cpu_model(uint32_t model[CPU_MODEL_SIZE / 4]) {
    const unsigned first_brand_leaf = 0x80000002;
    for (unsigned i = 0; i < 3; i++, model += 4)
        __cpuid(first_brand_leaf + i, model[0], model[1], model[2], model[3]);
    model[0] = 0;
}

// Whether a dynamic relocation fills in a slot that calls go through. Code built with -fno-plt uses the second kind.
static inline bool is_function_slot(unsigned relocation_type, unsigned symbol_type) {
    return relocation_type == R_X86_64_JUMP_SLOT || (relocation_type == R_X86_64_GLOB_DAT && symbol_type == STT_FUNC);
}

// The kernel keeps every vector register through a system call.
static inline bool has_fragile_vectors(const Elf64_Sym *symbol) {
    (void)symbol;
    return false;
}
