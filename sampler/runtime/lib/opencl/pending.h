// The commands whose times have yet to be read.
#pragma once

#include "queues.h"

// Takes over one reference to the event. Now and then it collects from that queue.
void pending_add(struct queue *queue, handle event, const struct request *request);

// Reports those of some queues that have ended. It waits for none.
void pending_collect(queue_set queues);
