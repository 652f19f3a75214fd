// Each record is kept in private memory too. The raw file may be damaged, and a forked child's parent goes on adding.
#include "store/metadata.h"

#include <string.h>

#include "base/system.h"
#include "store/census.h"

enum { MOST_COPIED = 64 << 20 };

struct copy {
    xf_id block;
    xf_id id;
};

// The record follows.
static struct xf_record *record_of(const struct copy *copy) {
    return (struct xf_record *)(copy + 1);
}

struct lock metadata_lock;
static struct writer writer;
static struct space copies;
static size_t copied_size;

static size_t size_of(const struct copy *copy) {
    return record_of(copy)->words * sizeof(uint64_t);
}

// Returns a zeroed record, for publish. Until then the lock is held.
static void *prepare(enum xf_type type, size_t size) {
    size = (size + 7) / 8 * 8;
    lock_take(&metadata_lock);
    struct xf_record *stored = space_grow(&copies, copied_size + sizeof(struct copy) + size, MOST_COPIED)
                                   ? store_reserve(&writer, type, size)
                                   : NULL;
    if (!stored) {
        lock_release(&metadata_lock);
        return NULL;
    }
    struct copy *copy = (struct copy *)(copies.start + copied_size);
    copied_size += sizeof *copy + size;
    copy->block = store_id(writer.block);
    copy->id = store_id(stored);
    *record_of(copy) = (struct xf_record){.type = type, .words = (uint32_t)(size / 8)};
    return record_of(copy);
}

static xf_id publish(const struct xf_record *record) {
    const struct copy *copy = (const struct copy *)record - 1;
    metadata_update(record);
    store_commit(&writer, store_at(copy->id));
    lock_release(&metadata_lock);
    return copy->id;
}

void metadata_update(const struct xf_record *record) {
    const struct copy *copy = (const struct copy *)record - 1;
    memcpy(store_at(copy->id), record, size_of(copy));
}

xf_id metadata_add_text(enum xf_text_key key, const char *text) {
    size_t length = store_text_length(text);
    struct xf_text *record = prepare(XF_TEXT, sizeof *record + length + 1);
    if (!record)
        return 0;
    record->key = key;
    memcpy(record->text, text, length);
    return publish(&record->record);
}

void *metadata_add(enum xf_type type, const struct xf_record *record, size_t size) {
    struct xf_record *copy = prepare(type, size);
    if (copy) {
        memcpy(copy + 1, record + 1, size - sizeof *record);
        publish(copy);
    }
    return copy;
}

bool metadata_restart(void) {
    if (!store_restart(&writer))
        return false;
    for (size_t at = 0; at < copied_size;) {
        const struct copy *copy = (const struct copy *)(copies.start + at);
        metadata_update(record_of(copy));
        struct xf_block *block = store_at(copy->block);
        if (!block->used)
            census_add_block();
        block->used = (copy->id - copy->block) * 8 + (uint32_t)size_of(copy);
        at += sizeof *copy + size_of(copy);
    }
    return true;
}
