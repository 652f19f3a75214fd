#include "facts.h"

#include <string.h>
#include <sys/mman.h>

#include "system.h"

enum { MAX_BLOCKS = 16384 };

static struct lock lock;
static struct writer writer;

// The parent may go on adding to its last block, so a child needs sizes from before the fork.
static struct {
    uint32_t offset;
    uint32_t used;
} blocks[MAX_BLOCKS];
static unsigned block_count;

static void note_block(void) {
    uint32_t offset = (uint32_t)((char *)writer.block - (char *)store);
    if (block_count == 0 || blocks[block_count - 1].offset != offset)
        blocks[block_count++].offset = offset;
    blocks[block_count - 1].used = writer.block->used;
}

xf_id facts_add_text(enum xf_text_key key, const char *text) {
    lock_take(&lock);
    xf_id id = block_count < MAX_BLOCKS ? store_text(&writer, key, text) : 0;
    if (id)
        note_block();
    lock_release(&lock);
    return id;
}

void *facts_add(enum xf_type type, const struct xf_record *record, size_t size) {
    lock_take(&lock);
    struct xf_record *copy = block_count < MAX_BLOCKS ? store_reserve(&writer, type, size) : NULL;
    if (copy) {
        memcpy(copy + 1, record + 1, size - sizeof *record);
        store_commit(&writer, copy);
        note_block();
    }
    lock_release(&lock);
    return copy;
}

void facts_before_fork(void) {
    lock_take(&lock);
    space_before_fork();
}

void facts_after_fork_in_parent(void) {
    space_after_fork();
    lock_release(&lock);
}

bool facts_after_fork_in_child(void) {
    space_after_fork();
    lock_release(&lock);
    struct xf_header *fresh = map_memory(store_capacity);
    if (!fresh)
        return false;
    *fresh = *store;
    fresh->pages = 1;
    for (unsigned i = 0; i < block_count; i++) {
        struct xf_block *block = (struct xf_block *)((char *)fresh + blocks[i].offset);
        memcpy(block, (char *)store + blocks[i].offset, blocks[i].used);
        block->used = blocks[i].used;
        fresh->pages = (blocks[i].offset + blocks[i].used + XF_PAGE - 1) / XF_PAGE;
    }
    return SYSTEM(mremap, fresh, store_capacity, store_capacity, MREMAP_MAYMOVE | MREMAP_FIXED, store) >= 0;
}
