// Masks the passwords and tokens in a command line, as the Go package internal/secret does.
#pragma once

// Gives take a masked copy of each word, cut to 8 KiB. It takes a microsecond a byte, and so stops after 64 KiB.
void secrets_mask(int count, char **words, void (*take)(const char *masked));
