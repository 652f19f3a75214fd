// I/O through stdio.
#pragma once

void streams_start(void);
