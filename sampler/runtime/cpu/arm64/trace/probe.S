// No program has probes for this CPU yet.
#include "base/assembly.inc"

    .text
    .irp name, probe_enter, probe_leave, probe_request, probe_pace, probe_local_offset, probe_example_bare, probe_example_call, probe_example_loop
function \name
    .cfi_startproc
    landing_pad
    ret
end_function \name
    .endr
