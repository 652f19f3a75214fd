#include "store.h"

#include <string.h>
#include <sys/resource.h>

#include "backing.h"
#include "system.h"
#include "text.h"

enum { LEAST_LIMIT = 256 << 10, MAX_FILE_SIZE = 256 << 20 };

struct xf_header *store;
size_t store_capacity;

static size_t within_limit(int resource, size_t size) {
    uint64_t limit = resource_limit(resource);
    return limit / 64 < size ? limit / 64 / XF_PAGE * XF_PAGE : size;
}

bool store_open(void) {
    // Address space is free, unless the job has a limit on it. That on data counts untouched pages too.
    store_capacity = within_limit(RLIMIT_DATA, within_limit(RLIMIT_AS, MAX_FILE_SIZE));
    store = map_memory(store_capacity);
    if (!store)
        return false;
    memcpy(store->magic, XF_MAGIC, sizeof store->magic);
    store->version = XF_VERSION;
    store->pages = 1;
    return true;
}

bool store_is_own(void) {
    return store && SYSTEM(getpid, 0) == store->pid;
}

void store_limit(size_t size) {
    size = size < LEAST_LIMIT ? LEAST_LIMIT : size / XF_PAGE * XF_PAGE;
    if (size >= store_capacity)
        return;
    SYSTEM(munmap, (char *)store + size, store_capacity - size);
    store_capacity = size;
}

static struct xf_block *take_pages(uint32_t count) {
    uint32_t first = __atomic_load_n(&store->pages, __ATOMIC_RELAXED);
    do {
        if (!backing_reserve(((size_t)first + count) * XF_PAGE))
            return NULL;
    } while (
        !__atomic_compare_exchange_n(&store->pages, &first, first + count, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return (struct xf_block *)((char *)store + (size_t)first * XF_PAGE);
}

void *store_reserve(struct writer *writer, enum xf_type type, size_t size) {
    size = (size + 7) / 8 * 8;
    if (!writer->block || writer->block->used + size > XF_PAGE) {
        struct xf_block *block = take_pages((uint32_t)((sizeof *block + size + XF_PAGE - 1) / XF_PAGE));
        if (!block)
            return NULL;
        block->thread = writer->thread;
        __atomic_store_n(&block->used, sizeof *block, __ATOMIC_RELEASE);
        writer->block = block;
    }
    struct xf_record *record = (struct xf_record *)((char *)writer->block + writer->block->used);
    *record = (struct xf_record){.type = type, .words = (uint32_t)(size / 8)};
    return record;
}

void store_commit(struct writer *writer, const struct xf_record *record) {
    __atomic_store_n(&writer->block->used, writer->block->used + record->words * 8u, __ATOMIC_RELEASE);
}

xf_id store_text(struct writer *writer, enum xf_text_key key, const char *text) {
    const size_t longest = XF_PAGE - sizeof(struct xf_block) - sizeof(struct xf_text) - 1;
    size_t length = text_length(text) < longest ? text_length(text) : longest;
    struct xf_text *record = store_reserve(writer, XF_TEXT, sizeof *record + length + 1);
    if (!record)
        return 0;
    record->key = key;
    memcpy(record->text, text, length);
    store_commit(writer, &record->record);
    return store_id(record);
}
