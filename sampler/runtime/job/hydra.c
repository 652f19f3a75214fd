// Hydra's proxy holds the other end of PMI_FD; under -pmi-port it is sought among the ancestors. Its --control-port is
// where mpiexec listens, which all nodes share, and which comes again under MPIEXEC_PORT_RANGE. Asking through PMI
// itself would break programs that do not use MPI.
// sampler/launcher does the same for the commands, which run without the runtime.
#include "job/hydra.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/system.h"
#include "base/text.h"

enum { STAT_PARENT = 4, STAT_START_TIME = 22 };

static uint64_t stat_field(unsigned pid, int field) {
    char path[64];
    char text[1024];
    FORMAT(path, "/proc/%u/stat", pid);
    read_file(path, text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at++ ? take_number(&at) : 0;
}

// A new container has the same pids, in a new namespace.
static uint64_t life_of(unsigned pid) {
    struct stat space = {0};
    SYSTEM(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &space, 0);
    return mix(mix(pid, stat_field(pid, STAT_START_TIME)), space.st_ino);
}

// Since MPICH 4.2 one proxy starts every spawned world. It starts the ranks of one in a row, and none of them gets
// through MPI_Init before all are there. So the first of the row stands for the world. 0 when it cannot be found.
static unsigned first_of_world(unsigned proxy) {
    unsigned task = (unsigned)SYSTEM(getpid, 0);
    for (unsigned parent; task && (parent = (unsigned)stat_field(task, STAT_PARENT)) != proxy;)
        task = parent;
    char path[64];
    char text[4096];
    FORMAT(path, "/proc/%u/task/%u/children", proxy, proxy);
    read_file(path, text, sizeof text);
    const char *local_rank = environment("MPI_LOCALRANKID") ?: "";
    uint64_t elders = take_number(&local_rank);
    for (const char *child = text, *first = text; *child; child += *child != '\0') {
        if (take_number(&child) == task)
            return elders ? 0 : (unsigned)take_number(&first);
        if (elders)
            elders--;
        else
            first += strcspn(first, " ") + 1;
    }
    return 0;
}

struct arguments {
    char text[4096];
    long length;
};

static const char *option(const struct arguments *arguments, const char *name) {
    for (long at = 0, next; at < arguments->length; at = next) {
        next = at + (long)text_length(arguments->text + at) + 1;
        if (text_equal(arguments->text + at, name) && next < arguments->length)
            return arguments->text + next;
    }
    return "";
}

static bool is_proxy(unsigned pid, struct arguments *arguments) {
    char path[64];
    FORMAT(path, "/proc/%u/cmdline", pid);
    arguments->length = read_file(path, arguments->text, sizeof arguments->text);
    return *option(arguments, "--control-port");
}

// Reads the proxy's arguments, and returns its pid. 0 when there is no proxy.
static unsigned find_proxy(struct arguments *arguments) {
    if (environment("PMI_PORT")) {
        for (unsigned pid = (unsigned)SYSTEM(getppid, 0); pid; pid = (unsigned)stat_field(pid, STAT_PARENT))
            if (is_proxy(pid, arguments))
                return pid;
    }
    const char *socket = environment("PMI_FD");
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (!socket || SYSTEM(getsockopt, take_number(&socket), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return 0;
    return is_proxy((unsigned)peer.pid, arguments) ? (unsigned)peer.pid : 0;
}

void hydra_identify(struct launch *launch) {
    struct arguments arguments;
    unsigned proxy = find_proxy(&arguments);
    if (!proxy)
        return;
    bool is_spawned = environment("PMI_SPAWNED");
    launch->job = text_hash(text_hash(is_spawned, option(&arguments, "--control-port")), option(&arguments, "--pgid"));
    launch->node = text_hash(0, option(&arguments, "--proxy-id"));
    launch->daemon = mix(life_of(proxy), is_spawned ? first_of_world(proxy) : 0);
}

uint64_t hydra_proxy(void) {
    struct arguments arguments;
    unsigned proxy = find_proxy(&arguments);
    return proxy ? life_of(proxy) : 0;
}
