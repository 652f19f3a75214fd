// A directory belongs to the job whose marker, xf-files/job-KEY, it holds. A rank builds such a
// directory under a temporary name and renames it, which succeeds for one rank and never replaces
// anything. While it runs, it or its node has an entry in xf-files/running, so removing that folder succeeds
// for the last rank alone. Each rank thus does a fixed number of operations and waits for no other.
//
// A key may come again, so the marker is not enough. A rank keeps out of a directory, and changes nothing in it, if:
// - its raw file is there;
// - the marker holds "closed": a rank there is through MPI_Init, which waits for all of its job;
// - the marker's file for its node names another daemon of the launcher's;
// - it knows no daemon, the run there is over, and a newer directory has the same key.
#include "job/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/text.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "job/signpost.h"
#include "store/arguments.h"
#include "store/message.h"
#include "store/node_file.h"

enum { MAX_SUFFIX = 10000, LONGEST_ENTRY = 128 };

char experiment_directory[PATH_MAX];
static char preferred[PATH_MAX];
static unsigned running_rank;
static uint64_t entered_job;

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

static long create_file(const char *path, long mode) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file < 0 ? file : SYSTEM(close, file);
}

// Creates a file that holds a number. It stays empty on a full disk, and where writing would raise SIGXFSZ.
static long create_note(const char *path, uint64_t number) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return file;
    char text[24];
    FORMAT(text, "%lu\n", number);
    if (resource_limit(RLIMIT_FSIZE) >= sizeof text)
        SYSTEM(write, file, text, text_length(text));
    return SYSTEM(close, file);
}

static uint64_t read_note(const char *path) {
    char text[24];
    const char *digits = text;
    read_file(path, text, sizeof text);
    return take_number(&digits);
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
    const char *base = parts[0] ?: "";
    if (launch->size != 1 && !monitor_is_on() && *base != '/' && *parts[1] != '/')
        signpost_choose(launch, text_hash(text_hash(0, base), parts[1]));
}

void directory_prefer(const char *path) {
    FORMAT(preferred, "%s", path);
}

static bool belongs_to(uint64_t job) {
    return file_exists(inside(experiment_directory, "xf-files/job-%lx", job));
}

// Another node has made a folder that this one has looked for in vain. Only the server can say that it may not be made
// again.
static void forget_absence(const char *path) {
    make_folder(path);
}

// Returns -EEXIST when the name is taken.
static long publish(const struct launch *launch) {
    static char draft[PATH_MAX];
    int parent = (int)(base_name(experiment_directory) - experiment_directory);
    FORMAT(draft, "%.*s.pat-%lx-%u", parent, experiment_directory, mix(launch->job, ticks()), launch->rank);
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

static bool remove_entry(long folder, const char *name) {
    if (SYSTEM(unlinkat, folder, name, 0) < 0)
        SYSTEM(unlinkat, folder, name, AT_REMOVEDIR);
    return false;
}

static bool remove_marker(long folder, const char *name) {
    folder_any_entry(inside(experiment_directory, "xf-files/%s", name), "", remove_entry);
    return remove_entry(folder, name);
}

static void remove_raw_files(void) {
    folder_any_entry(inside(experiment_directory, "xf-files/running"), "pe.", remove_entry);
    folder_any_entry(inside(experiment_directory, "xf-files"), "pe.", remove_entry);
    folder_any_entry(inside(experiment_directory, "xf-files"), "node.", remove_entry);
    folder_any_entry(inside(experiment_directory, "xf-files"), "job-", remove_marker);
    folder_any_entry(inside(experiment_directory, "xf-files"), "code", remove_marker);
}

// One rank removes an earlier experiment's files, and nothing else, while the others wait for it.
static void replace(uint64_t job) {
    static const char *const results[] = {"index.ap2", "profile.pb.gz", "build-options.apa", "rpt-files/RUNTIME.rpt"};
    make_folder(inside(experiment_directory, "xf-files"));
    long turn = make_folder(inside(experiment_directory, "xf-files/replacing-%lx", job));
    char marker[32];
    FORMAT(marker, "job-%lx", job);
    for (int wait = 0; turn == -EEXIST && wait < 3000; wait++) {
        if (file_is_listed(inside(experiment_directory, "xf-files"), marker)) {
            forget_absence(inside(experiment_directory, "xf-files/%s", marker));
            break;
        }
        sleep_ns(10 * MILLISECOND);
    }
    if (turn != 0)
        return;
    if (!belongs_to(job)) {
        for (size_t i = 0; i < COUNT_OF(results); i++)
            SYSTEM(unlinkat, AT_FDCWD, inside(experiment_directory, "%s", results[i]), 0);
        folder_any_entry(inside(experiment_directory, "atp"), "", remove_entry);
        remove_raw_files();
        make_folder(inside(experiment_directory, "xf-files/job-%lx", job));
    }
    remove_folder(inside(experiment_directory, "xf-files/replacing-%lx", job));
}

// The node's first rank names its daemon. On one node, the key has the daemon in it already.
static bool is_own_node(const struct launch *launch) {
    if (!launch->daemon || launch->is_on_one_node || launch->size == 1)
        return true;
    const char *note = inside(experiment_directory, "xf-files/job-%lx/node-%lx", launch->job, launch->node);
    if (create_note(note, launch->daemon) != -EEXIST)
        return true;
    uint64_t daemon;
    for (int wait = 0; !(daemon = read_note(note)) && wait < 100; wait++)
        sleep_ns(10 * MILLISECOND);
    return !daemon || daemon == launch->daemon;
}

// Leaves the node's file open if the rank is in it.
static bool is_member(unsigned rank) {
    if (node_file_open(experiment_directory, false) && node_file_holds(xf_member_name(rank, 0, 0)))
        return true;
    node_file_close();
    return false;
}

static bool has_raw_file(const struct launch *launch) {
    return file_exists(inside(experiment_directory, "xf-files/pe.%u.xf", launch->rank)) ||
           (launch->shares_file && is_member(launch->rank));
}

static long create_raw_file(const char *path, uint64_t member) {
    long error = node_file_join(member);
    return error == -ENOSPC ? create_file(path, arguments_file_mode(path)) : error;
}

static long claim(const struct launch *launch, char raw_file[PATH_MAX]) {
    if (!belongs_to(launch->job)) {
        long error = publish(launch);
        if (error == -EEXIST)
            forget_absence(experiment_directory);
        if (error == -EEXIST && setting_number(SETTING_EXPDIR_REPLACE))
            replace(launch->job);
        if (error && !belongs_to(launch->job))
            return error;
    }
    format(raw_file, PATH_MAX, "%s/xf-files/pe.%u.xf", experiment_directory, launch->rank);
    if (has_raw_file(launch) || file_exists(inside(experiment_directory, "xf-files/job-%lx/closed", launch->job)) ||
        !is_own_node(launch))
        return -EEXIST;
    if (launch->shares_file)
        node_file_open(experiment_directory, true);
    long error = create_raw_file(raw_file, xf_member_name(launch->rank, 0, 0));
    if (!node_file_is_joined())
        node_file_close();
    return error;
}

static void try_suffix(unsigned suffix) {
    FORMAT(experiment_directory, suffix ? "%s.%u" : "%s", preferred, suffix);
}

static bool is_alive(long folder, const char *name) {
    (void)folder;
    char process[32];
    FORMAT(process, "/proc/%lu", read_note(inside(experiment_directory, "xf-files/running/%s", name)));
    return text_equal(process, "/proc/0") || file_exists(process);
}

// The suffix of this key's first directory that is still in use, or else of its newest. A rank that a script starts
// may be behind the others by a whole program, so it starts from the beginning.
static unsigned first_suffix(const struct launch *launch) {
    if (launch->daemon || launch->size == 1)
        return 0;
    unsigned newest = 0;
    uint64_t newest_ns = 0;
    for (unsigned suffix = 0; try_suffix(suffix), suffix < MAX_SUFFIX && file_exists(experiment_directory); suffix++) {
        struct stat marker = {0};
        if (SYSTEM(newfstatat, AT_FDCWD, inside(experiment_directory, "xf-files/job-%lx", launch->job), &marker, 0) < 0)
            continue;
        uint64_t made_ns = timespec_ns(marker.st_mtim);
        if (made_ns >= newest_ns)
            newest = suffix, newest_ns = made_ns;
        if (folder_any_entry(inside(experiment_directory, "xf-files/running"), "pe.", is_alive))
            break;
    }
    return newest && !launch_is_through_script(launch) ? newest : 0;
}

static void count_as_running(unsigned rank) {
    if (node_file_count_in(rank) == NO_ENTRY)
        return;
    uint64_t pid = (uint64_t)SYSTEM(getpid, 0);
    // A rank that has finished already may remove the folder between the two steps.
    for (int attempt = 0; attempt < 100; attempt++) {
        make_folder(inside(experiment_directory, "xf-files/running"));
        if (create_note(inside(experiment_directory, "xf-files/running/pe.%u", rank), pid) != -ENOENT)
            return;
    }
}

// The marker names the signpost, since the process that removes it may be another program by then.
static void remove_signpost(void) {
    const char *note = inside(experiment_directory, "xf-files/job-%lx/signpost", entered_job);
    long length = *signpost ? 0 : SYSTEM(readlinkat, AT_FDCWD, note, signpost, PATH_MAX - 1);
    if (length >= 0 && text_after(base_name(signpost), SIGNPOST))
        SYSTEM(unlinkat, AT_FDCWD, signpost, 0);
    if (length >= 0)
        SYSTEM(unlinkat, AT_FDCWD, note, 0);
    memset(signpost, 0, sizeof signpost);
}

// An earlier run with the same key may have left the signpost, and a node may lack another's folder.
static void follow_signpost(const struct launch *launch) {
    static char other[PATH_MAX];
    if (!signpost_meet(preferred, other))
        return;
    FORMAT(experiment_directory, "%.*s", (int)(base_name(other) - other), other);
    if (!file_exists(experiment_directory) && !launch->is_on_one_node)
        return;
    for (unsigned suffix = 0; suffix < MAX_SUFFIX; suffix++) {
        FORMAT(experiment_directory, suffix ? "%s.%u" : "%s", other, suffix);
        if (!file_exists(experiment_directory))
            break;
        if (belongs_to(launch->job) && has_raw_file(launch))
            return;
    }
    directory_prefer(other);
}

bool directory_enter(const struct launch *launch, char raw_file[PATH_MAX]) {
    follow_signpost(launch);
    long error = text_length(preferred) < PATH_MAX - LONGEST_ENTRY ? -EEXIST : -ENAMETOOLONG;
    for (unsigned suffix = first_suffix(launch); error == -EEXIST && suffix < MAX_SUFFIX; suffix++) {
        try_suffix(suffix);
        error = claim(launch, raw_file);
    }
    if (error) {
        remove_signpost();
        warn("cannot create %s: %s. Nothing is measured; set PAT_RT_EXPDIR_BASE to a directory that you can write",
             preferred, error_text(error));
        return false;
    }
    if (launch->rank == 0 && !text_equal(preferred, experiment_directory))
        warn("%s exists, so the data goes to %s; PAT_RT_EXPDIR_REPLACE=1 would replace it", base_name(preferred),
             base_name(experiment_directory));
    entered_job = launch->job;
    running_rank = launch->rank;
    count_as_running(launch->rank);
    if (*signpost)
        SYSTEM(symlinkat, signpost, AT_FDCWD, inside(experiment_directory, "xf-files/job-%lx/signpost", launch->job));
    return true;
}

void directory_inherit(uint64_t job, unsigned rank, unsigned size) {
    entered_job = job;
    running_rank = rank;
    if (size != 1 && *experiment_directory && !monitor_is_on())
        is_member(rank);
}

long directory_add_process(char raw_file[PATH_MAX]) {
    // Another run may have replaced this one, or taken the name after the user removed the directory.
    long error = belongs_to(entered_job) ? -EEXIST : -ENOENT;
    for (unsigned image = 0; error == -EEXIST && image < MAX_SUFFIX; image++) {
        unsigned long pid = (unsigned long)SYSTEM(getpid, 0);
        format(raw_file, PATH_MAX, "%s/xf-files/pe.%u.%lu.%u.xf", experiment_directory, running_rank, pid, image);
        error = create_raw_file(raw_file, xf_member_name(running_rank, pid, image));
    }
    return error;
}

long directory_open_brief_file(void) {
    if (!belongs_to(entered_job))
        return -ENOENT;
    const char *path = inside(experiment_directory, "xf-files/pe.%u.brief.xf", running_rank);
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    return SYSTEM(openat, AT_FDCWD, path, flags, arguments_file_mode(path));
}

void directory_close(void) {
    make_folder(inside(experiment_directory, "xf-files/job-%lx/closed", entered_job));
    remove_signpost();
}

static bool count_as_done(void) {
    long entry = node_file_count_out(running_rank);
    if (entry == NO_ENTRY)
        return false;
    SYSTEM(unlinkat, AT_FDCWD, inside(experiment_directory, "xf-files/running/pe.%u", (unsigned)entry), 0);
    return remove_folder(inside(experiment_directory, "xf-files/running")) == 0;
}

bool directory_leave(void) {
    bool is_there = belongs_to(entered_job), is_last = is_there && count_as_done();
    if (is_last || !is_there)
        remove_signpost();
    return is_last;
}

void directory_discard(void) {
    if (!belongs_to(entered_job))
        return;
    remove_raw_files();
    count_as_done();
    remove_folder(inside(experiment_directory, "xf-files"));
    remove_folder(experiment_directory);
}
