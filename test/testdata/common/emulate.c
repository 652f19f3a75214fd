// emulate COMMAND... runs a command on x86-64 so that it and its descendants can execute AArch64 programs, which would
// otherwise take a setting of the whole machine. A tracer puts qemu in front of each. ARM_ROOT holds qemu and the
// libraries, and qemu takes its options from variables such as QEMU_CPU.
#define _GNU_SOURCE
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_WORDS = 1 << 16, SYSCALL_SIZE = 2 };

// What a tracee is given: the texts that are new, then the new lists of arguments and of variables.
static struct {
    char qemu[sizeof ARM_ROOT "/usr/bin/qemu-aarch64-static"], root_flag[3], root[sizeof ARM_ROOT], name_flag[3];
    uintptr_t words[MOST_WORDS];
} block = {ARM_ROOT "/usr/bin/qemu-aarch64-static", "-L", ARM_ROOT, "-0", {0}};

static uintptr_t word_at(pid_t task, uintptr_t address) {
    return (uintptr_t)ptrace(PTRACE_PEEKDATA, task, address, 0);
}

static bool is_arm_program(pid_t task, uintptr_t name_address) {
    char name[PATH_MAX] = "", path[PATH_MAX + 32];
    for (size_t i = 0; i < sizeof name - 8 && strlen(name) == i; i += 8)
        memcpy(name + i, &(uintptr_t){word_at(task, name_address + i)}, 8);
    snprintf(path, sizeof path, "/proc/%d/%s/%s", task, *name == '/' ? "root" : "cwd", name);
    Elf64_Ehdr header = {0};
    int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_NONBLOCK) : -1;
    bool is_elf = read(file, &header, sizeof header) == sizeof header && !memcmp(header.e_ident, ELFMAG, SELFMAG);
    close(file);
    return is_elf && header.e_machine == EM_AARCH64;
}

static size_t length_of_list(pid_t task, uintptr_t list) {
    size_t count = 0;
    while (list && count < MOST_WORDS / 3 && word_at(task, list + 8 * count))
        count++;
    return count;
}

// Turns the system call that the task is entering into an mmap.
static uintptr_t make_room(pid_t task, struct user_regs_struct registers) {
    registers.orig_rax = SYS_mmap;
    registers.rdi = registers.r9 = 0;
    registers.rsi = sizeof block;
    registers.rdx = PROT_READ | PROT_WRITE;
    registers.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
    ptrace(PTRACE_SETREGS, task, 0, &registers);
    ptrace(PTRACE_SYSCALL, task, 0, 0);
    waitpid(task, NULL, __WALL);
    ptrace(PTRACE_GETREGS, task, 0, &registers);
    return registers.rax;
}

static void put_qemu_first(pid_t task) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, task, 0, &registers) || !is_arm_program(task, registers.rdi))
        return;
    uintptr_t there = make_room(task, registers), *next = block.words;
#define THERE(here) (there + (uintptr_t)((char *)(here) - (char *)&block))
    *next++ = THERE(block.qemu);
    *next++ = THERE(block.root_flag);
    *next++ = THERE(block.root);
    *next++ = THERE(block.name_flag);
    *next++ = word_at(task, registers.rsi);
    *next++ = registers.rdi;
    for (size_t i = 1, count = length_of_list(task, registers.rsi); i < count; i++)
        *next++ = word_at(task, registers.rsi + 8 * i);
    *next++ = 0;
    uintptr_t variables = THERE(next);
    for (size_t i = length_of_list(task, registers.rdx); i > 0; i--) // qemu 7 reverses them
        *next++ = word_at(task, registers.rdx + 8 * (i - 1));
    *next++ = 0;
    size_t size = THERE(next) - there;
    process_vm_writev(task, &(struct iovec){&block, size}, 1, &(struct iovec){(void *)there, size}, 1, 0);
    registers.rax = SYS_execve;
    registers.rdi = THERE(block.qemu);
    registers.rsi = THERE(block.words);
    registers.rdx = variables;
    registers.rip -= SYSCALL_SIZE;
    ptrace(PTRACE_SETREGS, task, 0, &registers);
}

static void trace(void) {
    int status;
    for (pid_t task; (task = waitpid(-1, &status, __WALL)) > 0;) {
        int event = status >> 16, signal = WSTOPSIG(status);
        if (!WIFSTOPPED(status))
            continue;
        if (event == PTRACE_EVENT_SECCOMP)
            put_qemu_first(task);
        bool is_group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
        ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, task, 0, event ? 0 : signal);
    }
}

// The tracer is no child of the command, which keeps its own process, signals and status.
static void start_tracer(void) {
    pid_t command = getpid();
    int ready[2];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (pipe(ready))
        err(1, "pipe");
    if (fork() == 0) {
        if (fork() != 0)
            _exit(0);
        setsid();
        long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE;
        if (ptrace(PTRACE_SEIZE, command, 0, options) || write(ready[1], "", 1) != 1)
            err(1, "ptrace");
        closefrom(0);
        trace();
        _exit(0);
    }
    close(ready[1]);
    if (wait(NULL) < 0 || read(ready[0], &(char){0}, 1) != 1)
        exit(1);
    close(ready[0]);
}

int main(int count, char **words) {
    if (count < 2)
        errx(2, "name a command");
    if (!getenv("EMULATING")) {
        start_tracer();
        struct sock_filter stop_at_exec[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_execve, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, stop_at_exec}))
            err(1, "seccomp");
        setenv("EMULATING", "1", 1);
    }
    execvp(words[1], words + 1);
    err(127, "%s", words[1]);
}
