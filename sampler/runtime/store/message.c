#include "store/message.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"
#include "store/metadata.h"

enum { LINE_SIZE = 1024 };

static unsigned own_rank;
static bool is_silent;
static struct stat standard_error;

void messages_start(unsigned rank, bool prints_none) {
    is_silent = prints_none;
    own_rank = rank;
    SYSTEM(fstat, STDERR_FILENO, &standard_error);
}

bool messages_can_be_shown(void) {
    struct stat now = {0};
    return SYSTEM(fstat, STDERR_FILENO, &now) == 0 && now.st_dev == standard_error.st_dev &&
           now.st_ino == standard_error.st_ino;
}

static void print_line(char *line) {
    if (is_silent || !messages_can_be_shown())
        return;
    size_t length = text_length(line);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == '\177')
            line[i] = '?';
    line[length] = '\n';
    signal_mask signals = block_all_signals();
    long written = SYSTEM(write, STDERR_FILENO, line, length + 1);
    if (written == -EPIPE || written == -EFBIG) {
        // The signal that comes with these would kill the program for a write that was not its own.
        signal_mask raised = SIGNAL_BIT(written == -EPIPE ? SIGPIPE : SIGXFSZ);
        struct timespec no_wait = {0};
        SYSTEM(rt_sigtimedwait, &raised, 0, &no_wait, sizeof raised);
    }
    restore_signals(signals);
    line[length] = '\0';
}

void say(const char *pattern, ...) {
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, pattern);
    format_list(line, sizeof line, pattern, arguments);
    va_end(arguments);
    print_line(line);
}

void warn(const char *pattern, ...) {
    char line[LINE_SIZE];
    FORMAT(line, "pat[WARNING][%u]: ", own_rank);
    size_t prefix = text_length(line);
    va_list arguments;
    va_start(arguments, pattern);
    format_list(line + prefix, sizeof line - prefix, pattern, arguments);
    va_end(arguments);
    print_line(line);
    if (store)
        store_text(&(struct writer){0}, XF_TEXT_WARNING, line + prefix);
}

void warn_from_first_rank(const char *text) {
    if (store->pe == 0 && process_is_first())
        warn("%s", text);
    else
        metadata_add_text(XF_TEXT_WARNING, text);
}

const char *error_text(long error) {
    switch (-error) {
    case EACCES:
    case EPERM:
        return "permission denied";
    case EROFS:
        return "the file system is read-only";
    case ENOSPC:
        return "the file system is full";
    case EDQUOT:
        return "the disk quota is used up";
    case EFBIG:
        return "the limit on file size, ulimit -f, is too small";
    case ENOENT:
    case ESTALE:
        return "no such file or directory";
    case ENOTDIR:
        return "part of the path is not a directory";
    case EEXIST:
        return "the name is taken";
    case ENAMETOOLONG:
        return "the path is too long";
    case EMFILE:
    case ENFILE:
        return "too many files are open";
    case ENOMEM:
        return "out of memory";
    default:
        return "the system refused";
    }
}
