// A descriptor's name is asked of the kernel at its first transfer, so it does not matter how
// it was opened, duplicated or inherited.
#include "files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "facts.h"
#include "text.h"
#include "thread.h"

enum { MAX_FILES = 1000, LABEL_SLOTS = 2048, MAX_DESCRIPTORS = 1 << 20, LONGEST_NAME = 1024 };

static const xf_id not_a_file = UINT32_MAX;

static struct lock lock;
static xf_id labels[LABEL_SLOTS];
static unsigned label_count;
static xf_id descriptors[MAX_DESCRIPTORS];
static unsigned descriptor_bits; // of all that were identified, so none is higher

static xf_id *slot_of(const char *path) {
    for (uint64_t slot = text_hash(0, path);; slot++) {
        xf_id *label = &labels[slot % LABEL_SLOTS];
        if (!*label || text_equal(((const struct xf_text *)store_at(*label))->text, path))
            return label;
    }
}

xf_id pat_file_label(const char *path) {
    lock_take(&lock);
    xf_id *slot = slot_of(path);
    if (!*slot && label_count >= MAX_FILES)
        slot = slot_of(path = "(other files)");
    if (!*slot && (*slot = facts_add_text(XF_TEXT_LABEL, path)))
        label_count++;
    xf_id label = *slot;
    lock_release(&lock);
    return label;
}

static __attribute__((noinline)) xf_id identify(int descriptor) {
    static const char *const streams[] = {"stdin", "stdout", "stderr"};
    __atomic_fetch_or(&descriptor_bits, (unsigned)descriptor, __ATOMIC_RELAXED);
    struct stat status = {0};
    if (SYSTEM(fstat, descriptor, &status) < 0)
        return 0;
    bool is_stream = (size_t)descriptor < COUNT_OF(streams);
    if (!S_ISREG(status.st_mode))
        return is_stream ? pat_file_label(streams[descriptor]) : not_a_file;
    char link[32];
    char path[LONGEST_NAME];
    FORMAT(link, "/proc/self/fd/%u", (unsigned)descriptor);
    long length = SYSTEM(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    if (length < 0)
        return pat_file_label(link);
    path[length] = '\0';
    return text_after(path, "/proc/") || text_after(path, "/sys/") ? not_a_file : pat_file_label(path);
}

xf_id file_of_descriptor(int descriptor) {
    if (!current_thread || (unsigned)descriptor >= MAX_DESCRIPTORS)
        return 0;
    xf_id label = descriptors[descriptor] ?: (descriptors[descriptor] = identify(descriptor));
    return label == not_a_file ? 0 : label;
}

bool file_is_known(int descriptor) {
    return (unsigned)descriptor < MAX_DESCRIPTORS && descriptors[descriptor] && descriptors[descriptor] != not_a_file;
}

void file_forget_descriptor(int descriptor) {
    if ((unsigned)descriptor < MAX_DESCRIPTORS && descriptors[descriptor])
        descriptors[descriptor] = 0;
}

void file_forget_descriptors(unsigned first, unsigned last) {
    // A vfork child shares this memory, but closes descriptors of its own.
    if (!current_thread || SYSTEM(getpid, 0) != store->pid)
        return;
    for (unsigned descriptor = first; descriptor <= last && descriptor <= descriptor_bits; descriptor++)
        file_forget_descriptor((int)descriptor);
}

void files_before_fork(void) {
    lock_take(&lock);
}

void files_after_fork(void) {
    lock_release(&lock);
}
