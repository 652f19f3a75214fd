// The files that compilers write for perf. They are read here and not at conversion, because /tmp belongs to the node,
// because a program may remove them, and because a perf map does not say when a name held.
//
// Anyone can make a file in /tmp, and process ids come round again. So a map counts only if it is this user's and
// nobody else can write it, and only for what was added since this program started.
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/peek.h"
#include "base/system.h"
#include "base/text.h"
#include "unwind/jit.h"

enum { INHERITED_MAP, OWN_MAP, DUMP, FILE_COUNT };
enum { AT_A_TIME = 64 << 10, MOST_ENTRIES = 1 << 21, MOST_TABLE_BYTES = 64 << 20, TAIL = 64, STDIO_BLOCK = 4096 };

static struct file {
    uint64_t state; // a digest of its status when it was last read; 0 when there was none
    uint64_t first; // where this program's part starts
    uint64_t done;
    uint64_t end;  // of the part from before a fork, or 0
    uint64_t tail; // a digest of the bytes before done
    bool is_late;
    struct space entries;
    size_t count;
} files[FILE_COUNT];

static char map_paths[DUMP][sizeof "/tmp/perf-4294967295.map"], dump_path[PATH_MAX];
static uint32_t own_pid;
static struct moment { uint64_t ns, ticks; } last_fork, birth; // the second is 0 unless by a fork
static struct space buffer;

static const char *path_of(const struct file *file) {
    return file == &files[DUMP] ? dump_path : map_paths[file - files];
}

static uint64_t state_of(const struct stat *status) {
    return status->st_ino ? mix(mix(status->st_ino, (uint64_t)status->st_size), timespec_ns(status->st_mtim)) : 0;
}

static struct stat status_of(const struct file *file) {
    struct stat status = {0};
    if (*path_of(file))
        SYSTEM(newfstatat, AT_FDCWD, path_of(file), &status, AT_SYMLINK_NOFOLLOW);
    return status;
}

static long open_trusted(const struct file *file) {
    struct stat status = {0};
    long descriptor = SYSTEM(openat, AT_FDCWD, path_of(file), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    SYSTEM(fstat, descriptor, &status);
    if (S_ISREG(status.st_mode) && status.st_uid == SYSTEM(geteuid, 0) && status.st_nlink == 1 &&
        (!(status.st_mode & S_IWOTH) || file == &files[DUMP]))
        return descriptor;
    SYSTEM(close, descriptor);
    return -1;
}

static uint64_t tail_before(long descriptor, uint64_t end) {
    uint64_t words[TAIL / 8] = {0}, size = end < TAIL ? end : TAIL, digest = 0;
    SYSTEM(pread64, descriptor, words, size, end - size);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        digest = mix(digest, words[i]);
    return digest;
}

static void go_back(struct file *file, uint64_t first) {
    file->first = file->done = first;
    file->count = 0;
}

void jit_files_start(void) {
    struct file *map = &files[OWN_MAP];
    own_pid = (uint32_t)SYSTEM(getpid, 0);
    FORMAT(map_paths[OWN_MAP], "/tmp/perf-%u.map", own_pid);
    struct stat status = status_of(map);
    go_back(map, (uint64_t)status.st_size);
    map->state = state_of(&status);
    map->is_late = false;
    long descriptor = map->first ? open_trusted(map) : -1;
    if (descriptor >= 0) {
        map->tail = tail_before(descriptor, map->first);
        SYSTEM(close, descriptor);
    }
}

static struct stat map_at_fork;

void jit_files_before_fork(void) {
    map_at_fork = status_of(&files[OWN_MAP]);
    last_fork = (struct moment){clock_ns(CLOCK_MONOTONIC), ticks()};
}

// A child has its parent's code, and the names that had been written by then.
void jit_files_after_fork(void) {
    struct file *own = &files[OWN_MAP], *inherited = &files[INHERITED_MAP];
    if (map_at_fork.st_size && (own->count || state_of(&map_at_fork) != own->state)) {
        struct file spare = *inherited;
        *inherited = *own;
        *own = (struct file){.entries = spare.entries};
        memcpy(map_paths[INHERITED_MAP], map_paths[OWN_MAP], sizeof *map_paths);
        inherited->end = (uint64_t)map_at_fork.st_size;
    }
    birth = last_fork;
    jit_files_start();
}

// Once a child has read its part, what the parent adds is of no interest.
static bool has_changed(const struct file *file, struct stat *status) {
    if (file->end && file->done >= file->end)
        return false;
    *status = status_of(file);
    return status->st_ino && state_of(status) != file->state;
}

bool jit_files_have_changed(void) {
    struct stat status;
    for (const struct file *file = files; file < files + FILE_COUNT; file++)
        if (has_changed(file, &status))
            return true;
    return false;
}

static struct jit_entry *entries_of(const struct file *file) {
    return (struct jit_entry *)file->entries.start;
}

static void add(struct file *file, struct jit_entry entry) {
    entry.is_late = file->is_late;
    if (entry.code.size && file->count < MOST_ENTRIES &&
        space_grow(&file->entries, (file->count + 1) * sizeof entry, MOST_ENTRIES * sizeof entry))
        entries_of(file)[file->count++] = entry;
}

static const char *after_blanks(const char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

// Reads a hexadecimal number and the blanks after it.
static bool take_field(const char **text, uintptr_t *value) {
    const char *first = text_after(*text, "0x") ?: *text, *at = first;
    for (*value = 0;; at++) {
        unsigned digit = (unsigned)*at - '0', letter = ((unsigned)*at | ('a' - 'A')) - 'a';
        if (digit > 9 && letter > 5)
            break;
        *value = *value << 4 | (digit > 9 ? letter + 10 : digit);
    }
    *text = after_blanks(at);
    return at > first && *text > at;
}

// Each line is: START SIZE NAME.
static void read_map(struct file *file, long descriptor, uint64_t size, bool is_last_time) {
    char *text = buffer.start;
    for (long length; file->done < size;) {
        uint64_t from = file->done;
        if ((length = SYSTEM(pread64, descriptor, text, size - from < AT_A_TIME ? size - from : AT_A_TIME - 1, from)) <=
            0)
            return;
        text[length] = '\0';
        for (const char *line = text, *end = text; line < text + length; line = ++end) {
            while (end < text + length && *end != '\n')
                end++;
            // The next reading starts with this line, unless it is too long for any.
            if (*end != '\n' && (line > text || (!is_last_time && from + (uint64_t)length == size)))
                break;
            struct jit_entry entry = {0};
            const char *at = after_blanks(text_after(line, "\xef\xbb\xbf") ?: line);
            bool is_entry = take_field(&at, &entry.code.start) && take_field(&at, &entry.code.size);
            entry.name_at = from + (uint64_t)(at - text);
            if (is_entry)
                add(file, entry);
            file->done = from + (uint64_t)(end - text) + (*end == '\n');
        }
        if (file->done == from)
            return;
    }
}

// From the kernel's jitdump-specification.txt.
enum { DUMP_MAGIC = 0x4A695444, DUMP_COUNTS_TICKS = 1, CODE_LOAD = 0, CODE_MOVE = 1, CODE_UNWINDING_INFO = 4 };

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct dump_record {
    uint32_t type, size;
    uint64_t time;
    union {
        struct {
            uint32_t pid, tid;
            uint64_t vma, address, size, index; // the name follows
        } load;
        struct {
            uint32_t pid, tid;
            uint64_t vma, from, to, size;
        } move;
        struct {
            uint64_t size, index_size, mapped_size; // the .eh_frame follows, and then its index
        } table;
    };
};

static const struct jit_entry *find_in(const struct file *file, uintptr_t address) {
    for (size_t i = file->count; i-- > 0;)
        if (address - entries_of(file)[i].code.start < entries_of(file)[i].code.size)
            return &entries_of(file)[i];
    return NULL;
}

static void read_dump(struct file *file, long descriptor, uint64_t size) {
    static struct jit_entry next; // a table comes before its code
    struct dump_header header = {0};
    if (SYSTEM(pread64, descriptor, &header, sizeof header, 0) != sizeof header || header.magic != DUMP_MAGIC)
        return;
    file->done = file->done ?: header.size;
    for (struct dump_record record;; file->done += record.size) {
        record = (struct dump_record){0};
        SYSTEM(pread64, descriptor, &record, sizeof record, file->done);
        if (record.size < offsetof(struct dump_record, load) || file->done + record.size > size)
            return;
        bool is_own = !birth.ns || record.load.pid == own_pid ||
                      record.time < (header.flags & DUMP_COUNTS_TICKS ? birth.ticks : birth.ns);
        const struct jit_entry *moved = record.type == CODE_MOVE ? find_in(file, record.move.from) : NULL;
        if (record.type == CODE_UNWINDING_INFO && record.table.size <= record.size) {
            next.table_at = file->done + offsetof(struct dump_record, table) + sizeof record.table;
            next.table_size = (uint32_t)record.table.size;
        } else if (record.type == CODE_LOAD) {
            next.code = (struct extent){record.load.address, record.load.size};
            next.name_at = file->done + sizeof record;
            next.has_copy = record.size > sizeof record + record.load.size;
            if (is_own)
                add(file, next);
            next = (struct jit_entry){0};
        } else if (moved && is_own) {
            next = *moved;
            next.code.start = record.move.to;
            next.has_copy = false; // moving changes its relative addresses
            add(file, next);
            next = (struct jit_entry){0};
        }
    }
}

void jit_files_read(bool is_last_time, void (*visit)(struct jit_entry *entry)) {
    for (struct file *file = files; file < files + FILE_COUNT; file++) {
        struct stat status = {0};
        bool is_new = has_changed(file, &status);
        uint64_t size = file->end ?: (uint64_t)status.st_size;
        if (!is_new && !(is_last_time && file->done < size))
            continue;
        file->state = state_of(&status);
        long descriptor = space_grow(&buffer, AT_A_TIME, AT_A_TIME) ? open_trusted(file) : -1;
        if (descriptor < 0)
            continue;
        if (file->done && (size <= file->done || tail_before(descriptor, file->done) != file->tail))
            go_back(file, 0); // it was written anew
        // stdio writes whole blocks, and keeps the rest.
        file->is_late |= size % STDIO_BLOCK == 0 && size - file->done >= STDIO_BLOCK && !file->end;
        size_t known = file->count;
        if (file == &files[DUMP])
            read_dump(file, descriptor, size);
        else
            read_map(file, descriptor, size, is_last_time);
        file->tail = tail_before(descriptor, file->done);
        SYSTEM(close, descriptor);
        for (; known < file->count; known++)
            visit(&entries_of(file)[known]);
    }
}

// Returns the end of the first /jit-N.dump in a text, or NULL.
static const char *after_dump_name(const char *text) {
    while ((text = text_beyond(text, "/jit-"))) {
        const char *at = text;
        if (take_number(&at) && (at = text_after(at, ".dump")) && (!*at || *at == '\n'))
            return at;
    }
    return NULL;
}

enum jit_file_kind jit_file_kind(const char *path) {
    return text_equal(path, map_paths[OWN_MAP]) ? PERF_MAP : after_dump_name(path) ? JITDUMP : JIT_FILE_KINDS;
}

// A jitdump may be anywhere. Its writer maps it, so that perf will notice.
void jit_files_search(void) {
    char *text = *dump_path ? NULL : space_grow(&buffer, AT_A_TIME, AT_A_TIME);
    long maps = text ? SYSTEM(openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC) : -1;
    // The kernel hands out whole lines.
    for (long length; maps >= 0 && !*dump_path && (length = SYSTEM(read, maps, text, AT_A_TIME - 1)) > 0;) {
        text[length] = '\0';
        const char *end = after_dump_name(text), *start = end;
        if (!end)
            continue;
        while (start > text && start[-1] != '\n')
            start--;
        start = text_beyond(start, " /") ?: end;
        FORMAT(dump_path, "/%.*s", (int)(end - start), start);
    }
    SYSTEM(close, maps);
}

const struct jit_entry *jit_files_find(uintptr_t address) {
    return find_in(&files[DUMP], address) ?: find_in(&files[OWN_MAP], address) ?: find_in(&files[INHERITED_MAP], address);
}

static long read_at(const struct jit_entry *entry, uint64_t offset, void *to, size_t size) {
    const struct file *file = files;
    while (entry < entries_of(file) || entry >= entries_of(file) + file->count)
        file++;
    long descriptor = open_trusted(file);
    long length = SYSTEM(pread64, descriptor, to, size, offset);
    SYSTEM(close, descriptor);
    return length;
}

bool jit_entry_name(const struct jit_entry *entry, char name[LONGEST_JIT_NAME]) {
    long length = read_at(entry, entry->name_at, name, LONGEST_JIT_NAME - 1), end = 0;
    while (end < length && name[end] && name[end] != '\n')
        end++;
    while (end > 0 && (name[end - 1] == '\r' || name[end - 1] == ' ' || name[end - 1] == '\t'))
        end--;
    name[end] = '\0';
    return end > 0;
}

// LLVM copies code before it fills in the addresses, so the copy's zeros may have become anything.
bool jit_entry_matches(const struct jit_entry *entry) {
    enum { LONGEST_NAME = AT_A_TIME / 2, COMPARED = 1 << 10 };
    char *text = buffer.start, *code = text + LONGEST_NAME + COMPARED;
    size_t size = entry->code.size < COMPARED ? entry->code.size : COMPARED;
    long length = read_at(entry, entry->name_at, text, LONGEST_NAME + size), copy = 0;
    while (copy < length && text[copy++])
        ;
    if (length - copy < (long)size || !peek(code, entry->code.start, size))
        return true;
    for (size_t i = 0; i < size; i++)
        if (text[copy + i] && text[copy + i] != code[i])
            return false;
    return true;
}

// perf puts the table after the code, at a multiple of 8 bytes, and its addresses count from there.
struct jit_table jit_entry_table(const struct jit_entry *entry) {
    static struct space copies;
    static size_t used;
    char *start = entry->table_size ? space_grow(&copies, used + entry->table_size, MOST_TABLE_BYTES) : NULL;
    if (!start || read_at(entry, entry->table_at, start + used, entry->table_size) != entry->table_size)
        return (struct jit_table){0};
    uintptr_t copy = (uintptr_t)start + used;
    used += entry->table_size;
    return (struct jit_table){copy, entry->table_size, entry->code.start + (entry->code.size + 7) / 8 * 8 - copy};
}
