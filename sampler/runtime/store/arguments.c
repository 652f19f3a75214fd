#include "store/arguments.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/secrets.h"
#include "base/system.h"
#include "base/text.h"
#include "store/metadata.h"

enum { MAX_ARGUMENTS = 256 };

static void record(const char *argument) {
    metadata_add_text(XF_TEXT_ARGUMENT, argument);
}

void arguments_record(int count, char **arguments) {
    secrets_mask(count < MAX_ARGUMENTS ? count : MAX_ARGUMENTS, arguments, record);
}

unsigned arguments_file_mode(const char *path) {
    static char folder[PATH_MAX]; // a signal handler may have little stack
    FORMAT(folder, "%.*s.", (int)(base_name(path) - path), path);
    struct stat status = {0};
    SYSTEM(newfstatat, AT_FDCWD, folder, &status, 0);
    bool is_shared = status.st_mode & S_ISGID || SYSTEM(getxattr, folder, "system.posix_acl_default", NULL, 0) > 0;
    return is_shared ? 0660 : 0600;
}
