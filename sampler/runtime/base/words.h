// The parameters of a wrapper that passes its arguments on as the machine words that they are.
#pragma once

#define WORDS long a, long b, long c, long d, long e, long f
