// The program's command line, as the raw file keeps it.
#pragma once

void arguments_record(int count, char **arguments);

// The mode in which to create a file that holds arguments. It is private, unless its folder is set up for sharing.
unsigned arguments_file_mode(const char *path);
