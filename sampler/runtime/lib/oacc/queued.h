// The work that a thread has put on queues, with async. Nothing tells when such an operation ran, but a wait that
// blocks tells that its queue was at work until then.
#pragma once

#include "device/device.h"

enum { EVERY_QUEUE = -2 };

void queued_launch(long queue, struct wrapped *call, const struct operation *operation, void *cfa);

void queued_begin_wait(long queue, void *cfa);
void queued_end_wait(void *cfa);
