// Generated code is freed, and its addresses are used again, so a name is looked up while the code is on the stack.
// Each time that it is found there again, the name is checked: against a digest of the code and of what told of it, and
// against the entries that the compiler has written since. No entry says when its code goes, so each is read as it is
// written, and holds only for the code that was there then.
//
// Some compilers write their entries late, or only at exit. Code that had no name when it was seen gets such a name if
// it has not changed since. Where entries lag, a second name for unchanged code leaves it with neither.
#include "unwind/generated.h"

#include <string.h>

#include "base/own_stack.h"
#include "base/peek.h"
#include "base/text.h"
#include "store/xf_generated.h"
#include "unwind/jit.h"
#include "unwind/prologue.h"

enum {
    MOST_PIECES = 1 << 17,
    CHAINS = 1 << 12,
    CHAIN_BYTES = 1 << 10,
    LONGEST_WITNESS = 1 << 10,
    NAMELESS_WITNESS = 16
};

// A function; or, of code with no name, the instruction that was seen.
struct piece {
    struct jit_function function;
    uint64_t digest;
    uintptr_t entry; // where the function starts, or 0
    uintptr_t fde;
    xf_id record;
    uint64_t name_digest;  // 0 until it has had a name
    uint64_t settled_from; // the count of pieces from which another name no longer puts its own in doubt
    bool is_registered;    // its compiler says when it goes
    bool is_retired;
    bool has_changed;
    bool outdates_entry; // what the files say of its addresses is no longer true
    struct piece *next;  // in its chain
};

static struct lock lock;
static char name[LONGEST_JIT_NAME];
static uint64_t next_search_ns;

// A forked child starts these anew, with its raw file.
static struct {
    struct writer writer;
    size_t count;
    uintptr_t longest;
    uint64_t label_digest; // of the latest label
    xf_id label;
} seen;
static struct space space;
static struct piece **chains; // by the start of the code, newest first; the pieces follow

// 0 if any of it cannot be read.
static uint64_t digest_of(const struct jit_function *function) {
    uint64_t digest = 1, words[LONGEST_WITNESS / 8];
    for (const struct extent *part = function->witnesses; part < function->witnesses + function->witness_count;
         part++) {
        size_t size = part->size < sizeof words ? part->size : sizeof words, count = (size + 7) / 8;
        words[count - 1] = 0;
        if (!peek(words, part->start, size))
            return 0;
        for (size_t i = 0; i < count; i++)
            digest = mix(digest, words[i]);
    }
    return digest | 1;
}

static uint64_t digest_of_code(struct extent code) {
    return digest_of(&(struct jit_function){.witnesses = {code}, .witness_count = 1});
}

static struct piece *first_in_chain(uintptr_t chain) {
    return __atomic_load_n(&chains[chain % CHAINS], __ATOMIC_ACQUIRE);
}

// Returns the next piece that overlaps some code, from NULL on. This needs no lock.
static struct piece *next_at(struct extent code, struct piece *piece) {
    if (!__atomic_load_n(&seen.count, __ATOMIC_ACQUIRE))
        return NULL;
    uintptr_t first = (code.start > seen.longest ? code.start - seen.longest : 0) / CHAIN_BYTES;
    uintptr_t span = (code.start + code.size) / CHAIN_BYTES - first;
    uintptr_t step = piece ? (piece->function.code.start / CHAIN_BYTES - first) % CHAINS : 0;
    for (piece = piece ? piece->next : first_in_chain(first);; piece = first_in_chain(first + step)) {
        for (; piece; piece = piece->next) {
            struct extent own = piece->function.code;
            if (own.start < code.start + code.size && code.start < own.start + own.size)
                return piece;
        }
        if (++step > span || step == CHAINS)
            return NULL;
    }
}

// The stacks that wrapped calls remember go by addresses too.
static void forget_addresses(void) {
    __atomic_fetch_add(&modules_generation, 1, __ATOMIC_RELEASE);
}

static void retire(struct piece *piece) {
    if (!__atomic_exchange_n(&piece->is_retired, true, __ATOMIC_RELAXED))
        forget_addresses();
}

static void store_name(const struct piece *piece, xf_id label) {
    ((struct xf_generated *)store_at(piece->record))->name = label;
}

static void give_name(struct piece *piece) {
    piece->name_digest = text_hash(1, name) | 1;
    if (seen.label_digest != piece->name_digest)
        seen.label = store_text(&seen.writer, XF_TEXT_LABEL, name);
    seen.label_digest = piece->name_digest;
    store_name(piece, seen.label);
}

static void take_entry(struct jit_entry *entry) {
    // A jitdump has a copy of the code instead.
    entry->digest = entry->has_copy ? 0 : digest_of_code(entry->code);
    if (!next_at(entry->code, NULL) || !jit_entry_name(entry, name))
        return;
    bool was_reused = false;
    for (struct piece *piece = NULL; (piece = next_at(entry->code, piece));)
        was_reused |= piece->has_changed;
    for (struct piece *piece = NULL; (piece = next_at(entry->code, piece));) {
        piece->outdates_entry = false;
        retire(piece);
        if (piece->has_changed || (piece->name_digest && seen.count >= piece->settled_from))
            continue;
        // Code that has been unmapped cannot be compared.
        uint64_t digest = digest_of(&piece->function);
        piece->has_changed = digest ? digest != piece->digest : was_reused;
        if (!piece->has_changed && !piece->name_digest && piece->function.code.start >= entry->code.start) {
            give_name(piece);
            piece->settled_from = entry->is_late ? UINT64_MAX : seen.count + 1;
        } else if (!piece->has_changed && piece->name_digest != (text_hash(1, name) | 1)) {
            store_name(piece, 0);
        }
    }
}

static bool is_search_due(void) {
    return clock_ns(CLOCK_MONOTONIC) >= __atomic_load_n(&next_search_ns, __ATOMIC_RELAXED);
}

// Reading the process's maps may take a millisecond, so it gets a thousandth of the time.
static void search_for_files(void) {
    if (!is_search_due())
        return;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    jit_files_search();
    next_search_ns = clock_ns(CLOCK_MONOTONIC) + 1000 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
}

static bool is_outdated(uintptr_t address) {
    for (struct piece *piece = NULL; (piece = next_at((struct extent){address, 1}, piece));)
        if (piece->outdates_entry)
            return true;
    return false;
}

static bool still_holds(const struct jit_entry *entry) {
    return entry->has_copy ? jit_entry_matches(entry) : !entry->digest || entry->digest == digest_of_code(entry->code);
}

// Returns whether the code has a name.
static bool describe(uintptr_t address, struct piece *piece) {
    struct jit_function *function = &piece->function;
    if (jit_objects_find(address, function, name))
        return true;
    const struct jit_entry *entry = is_outdated(address) ? NULL : jit_files_find(address);
    if (!entry || !still_holds(entry) || !jit_entry_name(entry, name))
        return false;
    *function = (struct jit_function){.code = entry->code, .table = jit_entry_table(entry)};
    piece->settled_from = entry->is_late ? UINT64_MAX : 0;
    return true;
}

// An entry may claim more than is mapped.
static void add_witness(struct jit_function *function, uintptr_t address, bool has_name) {
    struct extent *code = &function->witnesses[function->witness_count++];
    *code = has_name ? function->code : (struct extent){address, NAMELESS_WITNESS};
    if (!digest_of(function))
        *code = (struct extent){address, 1};
}

static void find_fde(struct piece *piece, uintptr_t address) {
    struct jit_table *table = &piece->function.table, registered = jit_tables_find(address);
    struct extent covered;
    piece->is_registered = registered.start != 0;
    if (!(piece->fde = jit_table_search(*table, address, &covered)))
        piece->fde = jit_table_search(*table = registered, address, &covered);
}

static struct piece *add_piece(uintptr_t address) {
    const size_t head = CHAINS * sizeof *chains, each = sizeof(struct piece);
    if (seen.count == MOST_PIECES || !store_has_room(ROOM_FOR_FRAMES) ||
        !space_grow(&space, head + (seen.count + 1) * each, head + MOST_PIECES * each))
        return NULL;
    chains = (struct piece **)space.start;
    struct piece *piece = (struct piece *)(space.start + head) + seen.count;
    *piece = (struct piece){0};
    bool has_name = describe(address, piece);
    struct xf_generated *record = store_reserve(&seen.writer, (enum xf_type)XF_GENERATED, sizeof *record);
    if (!record)
        return NULL;
    store_commit(&seen.writer, &record->record);
    piece->record = store_id(record);
    struct extent *code = &piece->function.code;
    if (has_name) {
        give_name(piece);
        piece->entry = code->start;
    } else {
        *code = (struct extent){address, 1};
    }
    add_witness(&piece->function, address, has_name);
    piece->digest = digest_of(&piece->function);
    find_fde(piece, address);
    piece->next = chains[code->start / CHAIN_BYTES % CHAINS];
    __atomic_store_n(&chains[code->start / CHAIN_BYTES % CHAINS], piece, __ATOMIC_RELEASE);
    seen.longest = code->size > seen.longest ? code->size : seen.longest;
    __atomic_store_n(&seen.count, seen.count + 1, __ATOMIC_RELEASE);
    return piece;
}

// It looks at the neighbours too, so that a name that comes late is not given to code that had gone.
static struct piece *find_piece(uintptr_t address) {
    const uintptr_t near = 2 * NAMELESS_WITNESS;
    struct piece *found = NULL;
    for (struct piece *piece = NULL; (piece = next_at((struct extent){address - near, 2 * near}, piece));) {
        if (piece->is_retired)
            continue;
        if (digest_of(&piece->function) != piece->digest) {
            piece->has_changed = true;
            piece->outdates_entry = piece->name_digest != 0;
            retire(piece);
        } else if (address - piece->function.code.start < piece->function.code.size) {
            found = piece;
        }
    }
    return found ?: add_piece(address);
}

static xf_code code_of(const struct piece *piece) {
    return (xf_code)XF_GENERATED_MODULE << XF_MODULE_SHIFT | (piece ? piece->record : 0);
}

xf_code generated_look_up(struct unwinder *unwinder, struct cached_row *entry, uintptr_t address,
                          const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack) {
    const struct piece *piece = entry->address == address ? entry->piece : NULL;
    entry->address = 0;
    if (!piece && !(address == registers[REGISTER_PC] ? is_readable(address) : follows_call(address + 1)))
        return 0;
    // Threads that find all as it was take no lock: their ticks come at the same moment.
    if (!unwinder->has_read_jit_files &&
        (jit_files_have_changed() || (!(piece && piece->name_digest) && is_search_due()))) {
        lock_take(&lock);
        search_for_files();
        jit_files_read(false, take_entry);
        lock_release(&lock);
    }
    unwinder->has_read_jit_files = true;
    bool has_row = piece && !piece->is_retired && digest_of(&piece->function) == piece->digest;
    if (!has_row) {
        lock_take(&lock);
        piece = find_piece(address);
        has_row =
            (piece && jit_table_row(piece->function.table, piece->fde, address, &unwinder->scratch, &entry->row)) ||
            prologue_find_row(piece ? piece->entry : 0, registers, stack, &entry->row);
        lock_release(&lock);
    }
    entry->piece = piece;
    entry->is_signal_frame = false;
    entry->address = has_row ? address : 0;
    return code_of(piece);
}

size_t generated_name(xf_code code, char *text, size_t size) {
    xf_id id = code >> XF_MODULE_SHIFT == XF_GENERATED_MODULE ? (xf_id)code : 0;
    id = store_holds(id, sizeof(struct xf_generated)) ? ((const struct xf_generated *)store_at(id))->name : 0;
    size_t length = 0;
    while (length < size && store_holds(id, sizeof(struct xf_text) + length + 1) &&
           (text[length] = ((const struct xf_text *)store_at(id))->text[length]))
        length++;
    return length;
}

static const struct piece *watched_at(uintptr_t address) {
    for (struct piece *piece = NULL; (piece = next_at((struct extent){address, 1}, piece));)
        if (!piece->is_retired && piece->name_digest && !piece->is_registered)
            return piece;
    return NULL;
}

bool generated_may_change(uintptr_t address) {
    return watched_at(address) != NULL;
}

bool generated_has_changed(uintptr_t address) {
    const struct piece *piece = watched_at(address);
    return piece && digest_of(&piece->function) != piece->digest;
}

// A search here would come before a jitdump is mapped, and put off the one that finds it.
static void read_known_files(void *unused) {
    (void)unused;
    lock_take(&lock);
    jit_files_read(false, take_entry);
    lock_release(&lock);
}

void generated_names_written(void) {
    on_own_stack(read_known_files, NULL);
}

static void add_table(void *table) {
    lock_take(&lock);
    jit_tables_add((uintptr_t)table);
    lock_release(&lock);
}

void generated_register(const void *table) {
    on_own_stack(add_table, (void *)table);
}

void generated_deregister(const void *table) {
    lock_take(&lock);
    jit_tables_remove((uintptr_t)table);
    lock_release(&lock);
    forget_addresses();
}

void generated_start(void) {
    jit_files_start();
}

void generated_before_fork(void) {
    jit_files_before_fork();
}

void generated_after_fork(void) {
    lock.held = false;
    if (chains) {
        memset(chains, 0, CHAINS * sizeof *chains);
        forget_addresses();
    }
    seen = (__typeof__(seen)){0};
    jit_files_after_fork();
}

void generated_finish(void) {
    if (!seen.count)
        return;
    lock_take(&lock);
    jit_files_search();
    jit_files_read(true, take_entry);
    lock_release(&lock);
}
