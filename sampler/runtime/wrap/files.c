// A descriptor's name is asked of the kernel at its first transfer, so it does not matter how
// it was opened, duplicated or inherited.
#include "wrap/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/own_stack.h"
#include "base/text.h"
#include "store/metadata.h"
#include "thread/thread.h"
#include "unwind/python.h"

enum { MAX_FILES = 1000, LABEL_SLOTS = 2048, MAX_DESCRIPTORS = 1 << 20, LONGEST_NAME = 1024, LONGEST_LINK = 40 };

static const xf_id not_a_file = UINT32_MAX;

struct lock files_lock;
xf_id jit_file_labels[JIT_FILE_KINDS];
static xf_id labels[LABEL_SLOTS];
static unsigned label_count;
static struct space table; // the label of each descriptor

static xf_id *slot_of(const char *path) {
    for (uint64_t slot = text_hash(0, path);; slot++) {
        xf_id *label = &labels[slot % LABEL_SLOTS];
        if (!*label || text_equal(((const struct xf_text *)store_at(*label))->text, path))
            return label;
    }
}

xf_id pat_file_label(const char *path) {
    lock_take(&files_lock);
    xf_id *slot = slot_of(path);
    if (!*slot && label_count >= MAX_FILES)
        slot = slot_of(path = "(other files)");
    if (!*slot && (*slot = metadata_add_text(XF_TEXT_LABEL, path)))
        label_count++;
    xf_id label = *slot;
    lock_release(&files_lock);
    return label;
}

// A script may import more files than there are labels, before it opens any of its own.
static bool is_of_import(const char *path) {
    const char *name = base_name(path), *ending = "";
    for (const char *at = name; *at; at++)
        ending = *at == '.' && (at[1] < '0' || at[1] > '9') ? at : ending; // bytecode is written to NAME.pyc.NUMBER
    return python_module && (text_equal(ending, ".py") || text_equal(ending, ".pyc") || text_after(ending, ".pyc."));
}

static xf_id identify(int descriptor) {
    static const char *const streams[] = {"stdin", "stdout", "stderr"};
    struct stat status = {0};
    if (SYSTEM(fstat, descriptor, &status) < 0)
        return 0;
    bool is_stream = (size_t)descriptor < COUNT_OF(streams);
    if (!S_ISREG(status.st_mode))
        return is_stream ? pat_file_label(streams[descriptor]) : not_a_file;
    char link[LONGEST_LINK];
    char path[LONGEST_NAME];
    FORMAT(link, "/proc/thread-self/fd/%u", (unsigned)descriptor);
    long length = SYSTEM(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    if (length < 0)
        return pat_file_label(link);
    path[length] = '\0';
    if (text_after(path, "/proc/") || text_after(path, "/sys/"))
        return not_a_file;
    xf_id label = pat_file_label(is_of_import(path) ? "(Python modules)" : path);
    if (jit_file_kind(path) != JIT_FILE_KINDS)
        jit_file_labels[jit_file_kind(path)] = label;
    return label;
}

// NULL past the end of the table.
static xf_id *entry_of(int descriptor) {
    return (unsigned)descriptor < space_size(&table) / sizeof(xf_id) ? (xf_id *)table.start + descriptor : NULL;
}

static void enter(void *argument) {
    int descriptor = *(const int *)argument;
    xf_id label = identify(descriptor);
    if (label && space_grow(&table, ((size_t)descriptor + 1) * sizeof label, MAX_DESCRIPTORS * sizeof label))
        *entry_of(descriptor) = label;
}

static xf_id known_label(int descriptor) {
    const xf_id *entry = entry_of(descriptor);
    return entry ? *entry : 0;
}

xf_id file_of_descriptor(int descriptor) {
    if (!current_thread || (unsigned)descriptor >= MAX_DESCRIPTORS)
        return 0;
    xf_id label = known_label(descriptor);
    if (!label) {
        on_own_stack(enter, &(int){descriptor});
        label = known_label(descriptor);
    }
    return label == not_a_file ? 0 : label;
}

bool file_is_ring(int descriptor) {
    char link[LONGEST_LINK];
    char name[32] = {0};
    FORMAT(link, "/proc/thread-self/fd/%u", (unsigned)descriptor);
    SYSTEM(readlinkat, AT_FDCWD, link, name, sizeof name - 1);
    return text_equal(name, "anon_inode:[io_uring]");
}

bool file_is_known(int descriptor) {
    xf_id label = known_label(descriptor);
    return label && label != not_a_file;
}

void file_forget_descriptor(int descriptor) {
    if (known_label(descriptor))
        *entry_of(descriptor) = 0;
}

void file_forget_descriptors(unsigned first, unsigned last) {
    // A vfork child shares this memory, but closes descriptors of its own.
    if (!current_thread || !store_is_own())
        return;
    for (unsigned descriptor = first; descriptor <= last && entry_of((int)descriptor); descriptor++)
        file_forget_descriptor((int)descriptor);
}
