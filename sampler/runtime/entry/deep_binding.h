// Plug-ins that are opened with RTLD_DEEPBIND, and so find libc's functions before the runtime's.
#pragma once

// Has the plug-in with code at this address set its handlers, masks and stacks, and start its threads, through the
// runtime. Otherwise one of its handlers could run on the runtime's small stack.
void deep_binding_undo(const void *code);
