// The program's command line, as the raw file keeps it.
#pragma once

void arguments_record(int count, char **arguments);
