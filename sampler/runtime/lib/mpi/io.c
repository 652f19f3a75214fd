// MPI-IO, by file. The reads and writes that MPI makes for it are inside these calls, and are not counted again.
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "transfers.h"
#include "wrap/files.h"

struct open_file {
    struct entry entry;
    xf_id label;
};

// Absolute, as for POSIX files, but with no request to a file system that all ranks are waiting for.
static xf_id label_of(const char *name) {
    char folder[PATH_MAX] = "";
    char path[2 * PATH_MAX];
    // ROMIO takes a prefix such as "lustre:" for the kind of file system.
    size_t prefix = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (name[prefix] == ':' && SYSTEM(faccessat, AT_FDCWD, name, 0) < 0)
        name += prefix + 1;
    while (strncmp(name, "./", 2) == 0)
        name += 2;
    bool is_relative = name[0] != '/' && SYSTEM(getcwd, folder, sizeof folder) > 0;
    snprintf(path, sizeof path, "%s%s%s", folder, is_relative && folder[1] ? "/" : "", name);
    return pat_file_label(path);
}

int run_open(struct invocation *invocation) {
    struct call call = begin(invocation);
    int error = proceed(invocation);
    call_stop_clock(call);
    struct open_file *file = !error && mpi.is_understood ? malloc(sizeof *file) : NULL;
    if (file) {
        word handle = *(const word *)argument(invocation, 5);
        *file =
            (struct open_file){{.kind = OPEN_FILE, .handle = handle}, label_of((const char *)argument(invocation, 2))};
        handles_add(&file->entry);
    }
    call_leave(call);
    return error;
}

static int64_t bytes_moved(const struct invocation *invocation) {
    const struct function *function = invocation->function;
    if (!function->sent.type)
        return 0;
    int64_t asked = bytes_of(invocation, function->sent, 0);
    int count = -1;
    if (function->status && asked)
        mpi.Get_count(argument(invocation, function->status), argument(invocation, function->sent.type), &count);
    return count < 0 ? asked : count * bytes_of(invocation, (struct data){0, function->sent.type, 0}, 0);
}

static int transfer(struct invocation *invocation, enum xf_file_value direction) {
    struct open_file *file = (struct open_file *)handles_find(OPEN_FILE, argument(invocation, 1));
    if (!file)
        return run_plain(invocation);
    // Only the status tells of a read that met the end of the file.
    status_room status = {0};
    provide_status(invocation, invocation->function->status, status);
    struct file_call call = file_call_begin(&invocation->function->wrapped, invocation->cfa);
    int error = proceed(invocation);
    file_call_end(call, file->label, direction, call.call.node && !error ? bytes_moved(invocation) : 0);
    return error;
}

int run_read(struct invocation *invocation) {
    return transfer(invocation, XF_FILE_BYTES_READ);
}

int run_write(struct invocation *invocation) {
    return transfer(invocation, XF_FILE_BYTES_WRITTEN);
}
