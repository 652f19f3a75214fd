// A lost page reads as zeros, and so do some that are whole: those that a forked child's parent had filled, one that
// was handed out just before a kill, and the counts of functions that never ran. Checksums would have to be renewed at
// every count. So the header only says how many pages are known not to be blank. That is raised after the fact, and so
// holds at every instant. Probes fill the inner pages of a large block unannounced, so those are looked at in turns.
#include "store/census.h"

#include "store/store.h"

enum { PAGES_AT_A_TIME = 16, WORD_BITS = 64, WORDS = MAX_FILE_SIZE / XF_PAGE / WORD_BITS };

// A bit for each page.
static uint64_t watched[WORDS];
static uint64_t counted[WORDS];
static bool is_watching;
static uint32_t next_page;

static uint64_t bit_of(uint32_t page) {
    return 1ull << page % WORD_BITS;
}

static bool is_blank(uint32_t page) {
    const uint64_t *words = (const uint64_t *)((const char *)store + (size_t)page * XF_PAGE);
    for (unsigned i = 0; i < XF_PAGE / sizeof *words; i++)
        if (__atomic_load_n(&words[i], __ATOMIC_RELAXED))
            return false;
    return true;
}

static void count_if_filled(uint32_t page) {
    if (!is_blank(page) &&
        !(__atomic_fetch_or(&counted[page / WORD_BITS], bit_of(page), __ATOMIC_RELAXED) & bit_of(page)))
        __atomic_fetch_add(&store->inner_pages, 1, __ATOMIC_RELEASE);
}

void census_add_block(void) {
    __atomic_fetch_add(&store->blocks, 1, __ATOMIC_RELEASE);
}

void census_watch(const struct xf_block *block, uint32_t size) {
    uint32_t first = store_id(block) / (XF_PAGE / 8);
    for (uint32_t page = first + 1; (page - first) * XF_PAGE < size; page++)
        __atomic_fetch_or(&watched[page / WORD_BITS], bit_of(page), __ATOMIC_RELEASE);
    __atomic_store_n(&is_watching, true, __ATOMIC_RELAXED);
}

void census_renew(void) {
    if (!__atomic_load_n(&is_watching, __ATOMIC_RELAXED))
        return;
    uint32_t page = __atomic_load_n(&next_page, __ATOMIC_RELAXED);
    uint32_t end = __atomic_load_n(&store_pages, __ATOMIC_RELAXED);
    for (unsigned seen = 0; page < end && seen < PAGES_AT_A_TIME; page++) {
        uint64_t waiting = __atomic_load_n(&watched[page / WORD_BITS], __ATOMIC_ACQUIRE) &
                           ~__atomic_load_n(&counted[page / WORD_BITS], __ATOMIC_RELAXED);
        if (!waiting) {
            page |= WORD_BITS - 1;
        } else if (waiting & bit_of(page)) {
            count_if_filled(page);
            seen++;
        }
    }
    __atomic_store_n(&next_page, page < end ? page : 0, __ATOMIC_RELAXED);
}

void census_finish(void) {
    for (uint32_t page = 0; is_watching && page < store_pages; page++) {
        if (!(watched[page / WORD_BITS] & bit_of(page)))
            continue;
        // The end of a pause may have set its baselines back to zero.
        if (store->window.last_clock &&
            __atomic_fetch_and(&counted[page / WORD_BITS], ~bit_of(page), __ATOMIC_RELAXED) & bit_of(page))
            __atomic_fetch_sub(&store->inner_pages, 1, __ATOMIC_RELEASE);
        count_if_filled(page);
    }
}

void census_restart(void) {
    store->blocks = store->inner_pages = next_page = 0;
    for (unsigned i = 0; is_watching && i < WORDS; i++)
        watched[i] = counted[i] = 0;
    is_watching = false;
}
