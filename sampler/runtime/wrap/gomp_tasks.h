// Telling libgomp's tasks from the waits that they run inside.
#pragma once

typedef void body_function(void *data);

// Returns what to give libgomp in the place of a task's body; at worst, that body.
body_function *gomp_stub_for(body_function *body);
