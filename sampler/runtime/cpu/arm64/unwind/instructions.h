// The few instructions that finding a caller needs to recognise, in their 64-bit forms.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t instruction;

static inline unsigned destination_of(instruction word) {
    return word & 31;
}

static inline unsigned base_of(instruction word) {
    return word >> 5 & 31;
}

static inline int32_t signed_field(instruction word, unsigned lowest, unsigned width) {
    return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

// nop, landing pads, and the signing of x30.
static inline bool is_hint(instruction word) {
    return (word & 0xfffff01f) == 0xd503201f;
}

// And adrp.
static inline bool is_adr(instruction word) {
    return (word & 0x1f000000) == 0x10000000;
}

// Of a constant or of a register.
static inline bool is_add(instruction word) {
    return word >> 23 == 0x122 || word >> 24 == 0x8b;
}

// With an offset, or of a literal.
static inline bool is_load(instruction word) {
    return word >> 22 == 0x3e5 || word >> 24 == 0x58;
}

static inline bool is_br(instruction word) {
    return (word & 0xfffffc1f) == 0xd61f0000;
}

// Also in the forms that authenticate.
static inline bool is_return(instruction word) {
    return word == 0xd65f03c0 || (word & ~0x400u) == 0xd65f0bff;
}

static inline bool is_direct_call(instruction word) {
    return word >> 26 == 0x25;
}

static inline bool is_indirect_call(instruction word) {
    return (word & 0xfefff000) == 0xd63f0000;
}

// One that always leaves: b, br, a call or a return.
static inline bool is_jump(instruction word) {
    return (word & 0x7c000000) == 0x14000000 || word >> 25 == 0x6b;
}

// Or one that may, or a system call.
static inline bool is_branch(instruction word) {
    return is_jump(word) || (word & 0x7c000000) == 0x34000000 || (word & 0x7f000000) == 0x54000000;
}

// autiasp, autibsp, retaa and retab.
static inline bool authenticates(instruction word) {
    return (word & ~0x40u) == 0xd50323bf || (word & ~0x400u) == 0xd65f0bff;
}

// paciasp and pacibsp.
static inline bool signs(instruction word) {
    return (word & ~0x40u) == 0xd503233f;
}

// And addpl.
static inline bool is_addvl(instruction word) {
    return (word & 0xffa0f800) == 0x04205000;
}
