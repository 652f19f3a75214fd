// OpenSHMEM has some 1,500 functions, but their names follow one grammar: shmem_[ctx_][TYPE_]OPERATION[BITS|mem][_nbi].
// Fortran's, which end in an underscore and take their arguments by reference, are only counted and timed.
#include "wrap/shmem.h"

#include <string.h>

#include "base/text.h"
#include "callpath/messages.h"
#include "wrap/libraries.h"

static const struct type {
    const char *name;
    uint8_t size;
    bool is_floating; // so a value of it is in no general register
} types[] = {
#define WHOLE(name, type)                                                                                              \
    {name "_", sizeof(type), false}, {                                                                                 \
        "u" name "_", sizeof(type), false                                                                              \
    }
    WHOLE("char", char),
    WHOLE("short", short),
    WHOLE("int", int),
    WHOLE("long", long),
    WHOLE("longlong", long long),
    WHOLE("int8", int8_t),
    WHOLE("int16", int16_t),
    WHOLE("int32", int32_t),
    WHOLE("int64", int64_t),
    {"schar_", 1, false},
    {"size_", sizeof(size_t), false},
    {"ptrdiff_", sizeof(ptrdiff_t), false},
    {"float_", 4, true},
    {"double_", 8, true},
    {"longdouble_", 16, true},
    {"complexf_", 8, true},
    {"complexd_", 16, true},
};

// The first pattern that matches holds. values is how many arguments of the element's type come before the peer.
static const struct operation {
    const char *patterns;
    uint8_t values;
    struct shmem_call shape;
} operations[] = {
    {"put*_signal*", 0, {.count = 3, .peer = 7}},
    {"put* get*", 0, {.count = 3, .peer = 4}},
    {"iput* iget*", 0, {.count = 5, .peer = 6}},
    {"atomic_compare_swap_nbi", 2, {.peer = 5}},
    {"atomic_compare_swap cswap", 2, {.peer = 4}},
    {"atomic_fetch_nbi atomic_fetch_inc_nbi", 0, {.peer = 3}},
    {"atomic_*_nbi", 1, {.peer = 4}},
    {"g atomic_fetch atomic_*inc fetch finc inc", 0, {.peer = 2}},
    {"p atomic_* set swap add fadd", 1, {.peer = 3}},
    {"broadcast[36][24]", 0, {.count = 3, .root = 4, .set = 5, .may_block = true}},
    {"collect[36][24] fcollect[36][24]", 0, {.count = 3, .set = 4, .may_block = true}},
    {"alltoall[36][24]", 0, {.count = 3, .set = 4, .is_to_each = true, .may_block = true}},
    {"alltoalls[36][24]", 0, {.count = 5, .set = 6, .is_to_each = true, .may_block = true}},
    {"*_to_all", 0, {.count = 3, .set = 4, .has_int_count = true, .may_block = true}},
    {"broadcast broadcastmem", 0, {.team = 1, .count = 4, .root = 5, .may_block = true}},
    {"alltoalls alltoallsmem", 0, {.team = 1, .count = 6, .is_to_each = true, .may_block = true}},
    {"alltoall alltoallmem", 0, {.team = 1, .count = 4, .is_to_each = true, .may_block = true}},
    {"*_reduce collect* fcollect*", 0, {.team = 1, .count = 4, .may_block = true}},
    {"barrier* sync* team_sync wait* signal_wait* set_lock*", 0, {.is_wait = true, .may_block = true}},
    {"test test_[!l]*", 0, {.is_wait = true}},
    {"quiet* fence* *_lock* signal_*", 0, {0}},
};

// A team's context numbers the PEs in its own way.
static bool has_team_contexts;

static int (*team_my_pe)(uintptr_t), (*team_n_pes)(uintptr_t);

static bool can_ask_teams(void) {
    team_my_pe = dlsym(RTLD_DEFAULT, "shmem_team_my_pe");
    team_n_pes = dlsym(RTLD_DEFAULT, "shmem_team_n_pes");
    forget_failed_look_up();
    return team_my_pe && team_n_pes;
}

static uint8_t size_in_name(const char *operation) {
    const char *digits = operation + strcspn(operation, "123456789");
    return strstr(operation, "mem") ? 1 : (uint8_t)(take_number(&digits) / 8);
}

struct shmem_call shmem_describe(const char *name) {
    has_team_contexts |= text_equal(name, "shmem_team_create_ctx");
    const char *rest = text_after(name, "shmem_") ?: name;
    bool has_context = text_after(rest, "ctx_");
    rest = text_after(rest, "ctx_") ?: rest;
    struct type type = {0};
    for (size_t i = 0; i < COUNT_OF(types) && !type.size; i++) {
        if (text_after(rest, types[i].name)) {
            type = types[i];
            rest = text_after(rest, type.name);
        }
    }
    for (const struct operation *operation = operations; operation < operations + COUNT_OF(operations); operation++) {
        if (!name_matches_any(operation->patterns, rest))
            continue;
        struct shmem_call shape = operation->shape;
        if (name[text_length(name) - 1] == '_' || (shape.team && !can_ask_teams()))
            return (struct shmem_call){.is_wait = shape.is_wait, .may_block = shape.may_block};
        shape.element_size = shape.count || shape.peer ? type.size ?: size_in_name(rest) : 0;
        shape.peer -= type.is_floating ? operation->values : 0;
        shape.has_context = has_context;
        return shape;
    }
    return (struct shmem_call){.may_block = true};
}

struct xf_node *shmem_record(const struct shmem_call *shape, struct xf_node *call, const uintptr_t arguments[]) {
    const uintptr_t *from_one = arguments + shape->has_context - 1;
    uint64_t count = !shape->count          ? 1
                     : shape->has_int_count ? (uint32_t)from_one[shape->count]
                                            : from_one[shape->count];
    int peer = shape->peer && !(shape->has_context && has_team_contexts) ? (int)from_one[shape->peer] : -1;
    int start = 0, stride = 1, size = 0, own = (int)store->pe;
    if (shape->set) {
        start = (int)from_one[shape->set];
        stride = (int)(1u << (from_one[shape->set + 1] & 31));
        size = (int)from_one[shape->set + 2];
    } else if (shape->team) {
        own = team_my_pe(from_one[shape->team]);
        size = team_n_pes(from_one[shape->team]);
    }
    int64_t bytes = (int64_t)(count * shape->element_size * (uint64_t)(shape->is_to_each && size > 0 ? size : 1));
    if (!shape->root || start + (int64_t)(int)from_one[shape->root] * stride == own)
        record_message(call, (struct message){bytes, peer < 0 ? -1 : peer});
    uint64_t key = mix(mix((uint64_t)start, (uint64_t)stride), (uint64_t)size) << 32 | (uint32_t)size;
    return size > 1 ? pat_call_detail(call, XF_COMMUNICATOR, key, XF_CALL_VALUES) : NULL;
}
