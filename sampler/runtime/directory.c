// A directory belongs to the job whose marker, xf-files/job-KEY, it holds. A rank builds such a
// directory under a temporary name and renames it, which succeeds for one rank and never replaces
// anything. While it runs, it has an entry in xf-files/running, so removing that folder succeeds
// for the last rank alone. Each rank thus does a fixed number of operations and waits for no other.
#include "directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "message.h"
#include "settings.h"
#include "system.h"
#include "text.h"

enum { MAX_SUFFIX = 10000, LONGEST_ENTRY = 128 };

char experiment_directory[PATH_MAX];
static char preferred[PATH_MAX];
static unsigned running_rank;

// The path of an entry of a directory, valid until the next call.
__attribute__((format(printf, 2, 3))) static const char *inside(const char *directory, const char *pattern, ...) {
    static char path[PATH_MAX];
    FORMAT(path, "%s/", directory);
    size_t length = text_length(path);
    va_list arguments;
    va_start(arguments, pattern);
    format_list(path + length, sizeof path - length, pattern, arguments);
    va_end(arguments);
    return path;
}

static long make_folder(const char *path) {
    return SYSTEM(mkdirat, AT_FDCWD, path, 0777);
}

static long remove_folder(const char *path) {
    return SYSTEM(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

static long create_file(const char *path) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file < 0 ? file : SYSTEM(close, file);
}

static void make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        make_folder(path);
        *slash = '/';
    }
}

void directory_choose(const struct launch *launch) {
    char *path = preferred;
    char name[NAME_MAX + 1];
    // Ranks cannot learn the pid of rank 0, so they take a number of that size from their job.
    unsigned long number = launch->size == 1 ? (unsigned long)SYSTEM(getpid, 0) : 100000 + launch->job % 900000;
    FORMAT(name, "%.*s+%lu-0%s", NAME_MAX - 64, base_name((const char *)getauxval(AT_EXECFN)), number,
           settings.tracing ? "t" : "s");
    const char *parts[] = {setting_text(SETTING_EXPDIR_BASE), setting_text(SETTING_EXPDIR_NAME) ?: name};
    // The working directory may have been removed, or lie outside the root, and then it has no path.
    if (SYSTEM(getcwd, path, PATH_MAX) < 0 || path[0] != '/')
        FORMAT(preferred, ".");
    else if (text_equal(path, "/"))
        path[0] = '\0';
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i])
            continue;
        size_t length = parts[i][0] == '/' ? 0 : text_length(path);
        format(path + length, PATH_MAX - length, "%s%s", parts[i][0] == '/' ? "" : "/", parts[i]);
        for (length = text_length(path); length > 1 && path[length - 1] == '/'; length--)
            path[length - 1] = '\0';
    }
}

void directory_prefer(const char *path) {
    FORMAT(preferred, "%s", path);
}

static bool belongs_to(uint64_t job) {
    return file_exists(inside(experiment_directory, "xf-files/job-%lx", job));
}

// Returns -EEXIST when the name is taken.
static long publish(const struct launch *launch) {
    static char draft[PATH_MAX];
    int parent = (int)(base_name(experiment_directory) - experiment_directory);
    FORMAT(draft, "%.*s.pat-%lx-%u", parent, experiment_directory, launch->job, launch->rank);
    // A job of one rank races with no other rank, and so needs no draft that a kill could leave behind.
    bool is_direct = launch->size == 1 && make_folder(experiment_directory) == 0;
    if (is_direct)
        FORMAT(draft, "%s", experiment_directory);
    long error = is_direct ? 0 : make_folder(draft);
    if (error == -ENOENT) {
        make_parents(draft);
        error = make_folder(draft);
    }
    error = error ?: make_folder(inside(draft, "xf-files"));
    error = error ?: make_folder(inside(draft, "xf-files/job-%lx", launch->job));
    error = error ?: SYSTEM(renameat, AT_FDCWD, draft, AT_FDCWD, experiment_directory);
    if (error) {
        remove_folder(inside(draft, "xf-files/job-%lx", launch->job));
        remove_folder(inside(draft, "xf-files"));
        remove_folder(draft);
    }
    return error == -ENOTEMPTY || (error == -ENOTDIR && file_exists(experiment_directory)) ? -EEXIST : error;
}

static void empty_folder(const char *path, const char *prefix) {
    static _Alignas(struct dirent64) char entries[4096];
    long folder = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (long size; (size = SYSTEM(getdents64, folder, entries, sizeof entries)) > 0;) {
        for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
            const char *name = at + offsetof(struct dirent64, d_name);
            if (text_after(name, prefix) && SYSTEM(unlinkat, folder, name, 0) < 0)
                SYSTEM(unlinkat, folder, name, AT_REMOVEDIR);
        }
    }
    SYSTEM(close, folder);
}

static void remove_raw_files(void) {
    empty_folder(inside(experiment_directory, "xf-files/running"), "pe.");
    empty_folder(inside(experiment_directory, "xf-files"), "pe.");
    empty_folder(inside(experiment_directory, "xf-files"), "job-");
}

// One rank removes an earlier experiment's files, and nothing else, while the others wait for it.
static void replace(uint64_t job) {
    static const char *const results[] = {"index.ap2", "profile.pb.gz", "build-options.apa", "rpt-files/RUNTIME.rpt"};
    make_folder(inside(experiment_directory, "xf-files"));
    long turn = make_folder(inside(experiment_directory, "xf-files/replacing-%lx", job));
    for (int wait = 0; turn == -EEXIST && wait < 3000 && !belongs_to(job); wait++)
        sleep_ns(10 * MILLISECOND);
    if (turn != 0)
        return;
    if (!belongs_to(job)) {
        for (size_t i = 0; i < COUNT_OF(results); i++)
            SYSTEM(unlinkat, AT_FDCWD, inside(experiment_directory, "%s", results[i]), 0);
        empty_folder(inside(experiment_directory, "atp"), "");
        remove_raw_files();
        make_folder(inside(experiment_directory, "xf-files/job-%lx", job));
    }
    remove_folder(inside(experiment_directory, "xf-files/replacing-%lx", job));
}

static long claim(const struct launch *launch, char raw_file[PATH_MAX]) {
    if (!belongs_to(launch->job)) {
        long error = publish(launch);
        if (error == -EEXIST && setting_is(SETTING_EXPDIR_REPLACE, "1"))
            replace(launch->job);
        if (error && !belongs_to(launch->job))
            return error;
    }
    // The file is there already when each rank runs the program twice.
    format(raw_file, PATH_MAX, "%s/xf-files/pe.%u.xf", experiment_directory, launch->rank);
    return create_file(raw_file);
}

static void count_as_running(unsigned rank) {
    running_rank = rank;
    // A rank that has finished already may remove the folder between the two steps.
    for (int attempt = 0; attempt < 100; attempt++) {
        make_folder(inside(experiment_directory, "xf-files/running"));
        if (create_file(inside(experiment_directory, "xf-files/running/pe.%u", rank)) != -ENOENT)
            return;
    }
}

bool directory_enter(const struct launch *launch, char raw_file[PATH_MAX]) {
    long error = text_length(preferred) < PATH_MAX - LONGEST_ENTRY ? -EEXIST : -ENAMETOOLONG;
    for (unsigned suffix = 0; error == -EEXIST && suffix < MAX_SUFFIX; suffix++) {
        FORMAT(experiment_directory, suffix ? "%s.%u" : "%s", preferred, suffix);
        error = claim(launch, raw_file);
    }
    if (error) {
        warn("cannot create %s: %s. Nothing is measured; set PAT_RT_EXPDIR_BASE to a directory that you can write",
             preferred, error_text(error));
        return false;
    }
    if (launch->rank == 0 && !text_equal(preferred, experiment_directory))
        warn("%s exists, so the data goes to %s; PAT_RT_EXPDIR_REPLACE=1 would replace it", base_name(preferred),
             base_name(experiment_directory));
    count_as_running(launch->rank);
    return true;
}

long directory_add_process(unsigned rank, char raw_file[PATH_MAX]) {
    long error = -EEXIST;
    for (unsigned image = 0; error == -EEXIST && image < MAX_SUFFIX; image++) {
        format(raw_file, PATH_MAX, "%s/xf-files/pe.%u.%lu.%u.xf", experiment_directory, rank,
               (unsigned long)SYSTEM(getpid, 0), image);
        error = create_file(raw_file);
    }
    return error;
}

bool directory_leave(void) {
    SYSTEM(unlinkat, AT_FDCWD, inside(experiment_directory, "xf-files/running/pe.%u", running_rank), 0);
    return remove_folder(inside(experiment_directory, "xf-files/running")) == 0;
}

void directory_discard(void) {
    remove_raw_files();
    directory_leave();
    remove_folder(inside(experiment_directory, "xf-files"));
    remove_folder(experiment_directory);
}
