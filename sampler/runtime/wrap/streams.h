// I/O through stdio.
#pragma once

#include "wrap/buffers.h"

void streams_start(void);

// Puts other calls in front of the present ones.
bool streams_interpose(const struct stream_calls *calls, struct stream_calls *former);
