// Waits for OpenMP's critical sections and locks.
#pragma once

// Around the entry to a critical section, or to an atomic statement that takes a lock. code is the return address
// of the call, and cfa that of the frame which has come from it.
void section_ask(const void *section);
void section_enter(const void *section, const void *code, void *cfa);
