#include "handles.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 64, FREES_REMEMBERED = 1024 };

static bool is_locked;
static struct entry *first_buckets[FIRST_BUCKETS];
static struct entry **buckets = first_buckets;
static size_t bucket_count = FIRST_BUCKETS;
static size_t entry_count;
static word freed[FREES_REMEMBERED];

unsigned handles_free_count;

static struct entry **link_to(enum handle_kind kind, word handle) {
    struct entry **link = &buckets[mix(kind, handle) & (bucket_count - 1)];
    while (*link && ((*link)->handle != handle || (*link)->kind != kind))
        link = &(*link)->next;
    return link;
}

static void grow(void) {
    struct entry **old = buckets;
    struct entry **larger = calloc(2 * bucket_count, sizeof *larger);
    if (!larger)
        return;
    buckets = larger;
    bucket_count *= 2;
    for (size_t i = 0; i < bucket_count / 2; i++) {
        while (old[i]) {
            struct entry *entry = old[i];
            old[i] = entry->next;
            entry->next = NULL;
            *link_to(entry->kind, entry->handle) = entry;
        }
    }
    if (old != first_buckets)
        free(old);
}

static void discard(struct entry *entry) {
    if (entry)
        free(entry->annex);
    free(entry);
}

struct entry *handles_find(enum handle_kind kind, word handle) {
    spin_lock(&is_locked);
    struct entry *entry = *link_to(kind, handle);
    spin_unlock(&is_locked);
    return entry;
}

struct entry *handles_add(struct entry *entry) {
    spin_lock(&is_locked);
    struct entry **link = link_to(entry->kind, entry->handle);
    struct entry *earlier = *link;
    if (!earlier) {
        entry->next = NULL;
        *link = entry;
        if (++entry_count > bucket_count)
            grow();
    }
    spin_unlock(&is_locked);
    if (earlier)
        discard(entry);
    return earlier ?: entry;
}

struct entry *handles_remove(enum handle_kind kind, word handle) {
    spin_lock(&is_locked);
    struct entry **link = link_to(kind, handle);
    struct entry *entry = *link;
    if (entry) {
        *link = entry->next;
        entry_count--;
    }
    spin_unlock(&is_locked);
    return entry;
}

void handles_forget(enum handle_kind kind, word handle) {
    if (kind != REQUEST) {
        spin_lock(&is_locked);
        freed[handles_free_count % FREES_REMEMBERED] = handle;
        __atomic_fetch_add(&handles_free_count, 1, __ATOMIC_RELEASE);
        spin_unlock(&is_locked);
    }
    discard(handles_remove(kind, handle));
}

void handles_abandon_communicators(void) {
    spin_lock(&is_locked);
    for (size_t i = 0; i < bucket_count; i++) {
        for (struct entry **link = &buckets[i]; *link;) {
            if ((*link)->kind == COMMUNICATOR || (*link)->kind == WINDOW) {
                *link = (*link)->next;
                entry_count--;
            } else {
                link = &(*link)->next;
            }
        }
    }
    spin_unlock(&is_locked);
}

bool handles_search_freed(word handle, unsigned since) {
    spin_lock(&is_locked);
    bool was_freed = handles_free_count - since > FREES_REMEMBERED;
    for (; !was_freed && since != handles_free_count; since++)
        was_freed = freed[since % FREES_REMEMBERED] == handle;
    spin_unlock(&is_locked);
    return was_freed;
}
