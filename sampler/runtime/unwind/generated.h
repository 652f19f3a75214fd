// Code that the process makes as it runs: its names, and the way to its callers. A signal handler may call all of this.
#pragma once

#include "unwind/unwind.h"

// Fills in an entry of the unwinder's cache for an address outside every module, and returns the frame's code.
// That is 0 if there is no code at the address. Without a row, the entry's address is 0.
xf_code generated_look_up(struct unwinder *unwinder, struct cached_row *entry, uintptr_t address,
                          const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack);

// Copies the name of a frame's code, and returns its length: 0 if it is not generated, or has none.
size_t generated_name(xf_code code, char *text, size_t size);

// Whether other code could come to an address unannounced, after it was named; and whether that has happened.
bool generated_may_change(uintptr_t address);
bool generated_has_changed(uintptr_t address);

// To be called when the program has written to a file that jit_file_kind knows.
void generated_names_written(void);

// Tells of a table that the program gives to the C++ runtime, or takes back.
void generated_register(const void *table);
void generated_deregister(const void *table);

void generated_start(void);
void generated_before_fork(void);
void generated_after_fork(void);
// Takes in the names that were written after their code had been seen.
void generated_finish(void);
