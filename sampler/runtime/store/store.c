#include "store/store.h"

#include <string.h>
#include <sys/mman.h>

#include "base/system.h"
#include "store/backing.h"
#include "store/census.h"

enum { LEAST_LIMIT = 256 << 10, AMPLE_FOR_TOTALS = 32 << 20 };

struct xf_header *store;
size_t store_capacity;
uint32_t store_pages;
size_t store_log_capacity;
uint32_t store_log_pages;
bool pat_log_is_asked;
bool process_is_measured;

static struct space space;
static long own_pid;

bool store_open(void) {
    size_t allowance = space_allowance();
    store_capacity = allowance < MAX_FILE_SIZE ? allowance : MAX_FILE_SIZE;
    if (!store_widen(LEAST_GROWTH))
        return false;
    store = (struct xf_header *)space.start;
    own_pid = SYSTEM(getpid, 0);
    memcpy(store->magic, XF_MAGIC, sizeof store->magic);
    store->version = XF_VERSION;
    store->pages = store_pages = 1;
    return true;
}

bool store_is_own(void) {
    return SYSTEM(getpid, 0) == own_pid;
}

size_t store_mapped_size(void) {
    return space_size(&space);
}

bool store_widen(size_t size) {
    return space_grow(&space, size, MAX_FILE_SIZE + MEMORY_PAGE);
}

bool store_blank(void *start, size_t size) {
    return SYSTEM(mmap, start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED,
                  -1) >= 0;
}

bool store_restart(const struct writer *last) {
    own_pid = SYSTEM(getpid, 0);
    struct xf_header header = *store;
    if (!store_blank(store, space.size))
        return false;
    SYSTEM(madvise, store, space.size, MADV_NOHUGEPAGE);
    header.pages = store_pages = last->block ? (store_id(last->block) * 8 + last->used + XF_PAGE - 1) / XF_PAGE : 1;
    header.log_stopped_ticks = store_log_pages = 0;
    *store = header;
    census_restart();
    return true;
}

void store_limit(size_t size, bool has_log) {
    size = size < LEAST_LIMIT ? LEAST_LIMIT : size / XF_PAGE * XF_PAGE;
    if (size < store_capacity)
        store_capacity = size;
    size_t for_totals = store_capacity / 4 * 3 < AMPLE_FOR_TOTALS ? store_capacity / 4 * 3 : AMPLE_FOR_TOTALS;
    pat_log_is_asked = has_log;
    store_log_capacity = has_log ? store_capacity - for_totals : 0;
}

static bool make_room(size_t size) {
    size_t ample = size + size / 8 + LEAST_GROWTH;
    return size <= store_capacity && backing_reserve(size) &&
           (size <= space_size(&space) || store_widen(ample < store_capacity ? ample : store_capacity));
}

static struct xf_block *take_pages(uint32_t count) {
    uint32_t first = __atomic_load_n(&store_pages, __ATOMIC_RELAXED);
    do {
        if (!make_room(((size_t)first + count) * XF_PAGE))
            return NULL;
    } while (
        !__atomic_compare_exchange_n(&store_pages, &first, first + count, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    uint32_t shown = __atomic_load_n(&store->pages, __ATOMIC_RELAXED);
    while (shown < first + count &&
           !__atomic_compare_exchange_n(&store->pages, &shown, first + count, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
    return (struct xf_block *)((char *)store + (size_t)first * XF_PAGE);
}

void *store_take_for_log(uint32_t *count) {
    size_t most = store_log_capacity / XF_PAGE, taken = __atomic_load_n(&store_log_pages, __ATOMIC_RELAXED);
    if (taken + *count > most)
        *count = taken < most ? (uint32_t)(most - taken) : 0;
    void *pages = *count ? take_pages(*count) : NULL;
    if (pages)
        __atomic_fetch_add(&store_log_pages, *count, __ATOMIC_RELEASE);
    return pages;
}

struct writer store_begin_block(void *page, xf_id thread) {
    struct xf_block *block = page;
    block->thread = thread;
    __atomic_store_n(&block->used, sizeof *block, __ATOMIC_RELEASE);
    census_add_block();
    return (struct writer){block, thread, sizeof *block, 0};
}

void *store_reserve(struct writer *writer, enum xf_type type, size_t size) {
    size = (size + 7) / 8 * 8;
    if (!writer->block || writer->used + size > XF_PAGE) {
        struct xf_block *block = take_pages((uint32_t)((sizeof *block + size + XF_PAGE - 1) / XF_PAGE));
        if (!block)
            return NULL;
        *writer = store_begin_block(block, writer->thread);
    }
    struct xf_record *record = (struct xf_record *)((char *)writer->block + writer->used);
    *record = (struct xf_record){.type = type, .words = (uint32_t)(size / 8)};
    writer->reserved = (uint32_t)size;
    return record;
}

void store_commit(struct writer *writer, const struct xf_record *record) {
    writer->used = (uint32_t)((const char *)record - (const char *)writer->block) + writer->reserved;
    __atomic_store_n(&writer->block->used, writer->used, __ATOMIC_RELEASE);
    if (writer->used > XF_PAGE)
        census_watch(writer->block, writer->used);
}

size_t store_text_length(const char *text) {
    const size_t longest = XF_PAGE - sizeof(struct xf_block) - sizeof(struct xf_text) - 1;
    size_t length = 0;
    while (length < longest && text[length])
        length++;
    return length;
}

xf_id store_text(struct writer *writer, enum xf_text_key key, const char *text) {
    size_t length = store_text_length(text);
    struct xf_text *record = store_reserve(writer, XF_TEXT, sizeof *record + length + 1);
    if (!record)
        return 0;
    record->key = key;
    memcpy(record->text, text, length);
    store_commit(writer, &record->record);
    return store_id(record);
}
