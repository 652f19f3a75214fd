#include "unwind/expression.h"

enum {
    DW_OP_deref = 0x06,
    DW_OP_const1u = 0x08,
    DW_OP_const8s = 0x0f,
    DW_OP_constu = 0x10,
    DW_OP_consts = 0x11,
    DW_OP_dup = 0x12,
    DW_OP_drop = 0x13,
    DW_OP_and = 0x1a,
    DW_OP_minus = 0x1c,
    DW_OP_mul = 0x1e,
    DW_OP_or = 0x21,
    DW_OP_plus = 0x22,
    DW_OP_plus_uconst = 0x23,
    DW_OP_shl = 0x24,
    DW_OP_shr = 0x25,
    DW_OP_ge = 0x2a,
    DW_OP_lt = 0x2d,
    DW_OP_lit0 = 0x30,
    DW_OP_lit31 = 0x4f,
    DW_OP_breg0 = 0x70,
    DW_OP_breg31 = 0x8f,
    DW_OP_bregx = 0x92,
};

enum { MAX_OPERANDS = 8 };

// Operations that only add an operand.
static bool produce(uint8_t opcode, cursor *at, const uintptr_t registers[REGISTER_COUNT], uintptr_t top,
                    uintptr_t *value) {
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        *value = opcode - DW_OP_lit0;
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31 && opcode < DW_OP_breg0 + REGISTER_COUNT) {
        *value = registers[opcode - DW_OP_breg0] + (uintptr_t)take_sleb(at);
    } else if (opcode == DW_OP_bregx) {
        if (!cpu_constant_register(take_uleb(at), value))
            return false;
        *value += (uintptr_t)take_sleb(at);
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        unsigned size = 1u << (opcode - DW_OP_const1u) / 2;
        *value = opcode % 2 ? (uintptr_t)take_signed(at, size) : take_unsigned(at, size);
    } else if (opcode == DW_OP_constu) {
        *value = take_uleb(at);
    } else if (opcode == DW_OP_consts) {
        *value = (uintptr_t)take_sleb(at);
    } else if (opcode == DW_OP_dup) {
        *value = top;
    } else {
        return false;
    }
    return true;
}

// Operations that leave one operand of two.
static bool combine(uint8_t opcode, uintptr_t *left, uintptr_t right) {
    switch (opcode) {
    case DW_OP_drop:
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_shr:
        *left >>= right & 63;
        return true;
    case DW_OP_ge:
    case DW_OP_lt:
        *left = ((intptr_t)*left >= (intptr_t)right) == (opcode == DW_OP_ge);
        return true;
    default:
        return false;
    }
}

bool expression_evaluate(cursor at, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                         uintptr_t *value) {
    uint64_t length = take_uleb(&at);
    uintptr_t operands[MAX_OPERANDS] = {*value};
    uintptr_t *top = operands;
    for (cursor end = at + length; at < end;) {
        uint8_t opcode = *at++;
        if (opcode == DW_OP_deref) {
            if (!stack_read(stack, *top, top))
                return false;
        } else if (opcode == DW_OP_plus_uconst) {
            *top += take_uleb(&at);
        } else if (top < operands + MAX_OPERANDS - 1 && produce(opcode, &at, registers, *top, top + 1)) {
            top++;
        } else if (top > operands && combine(opcode, top - 1, *top)) {
            top--;
        } else {
            return false;
        }
    }
    *value = *top;
    return true;
}
