// A wrapper is known by the address just above its return address. Here that is its CFA.
#pragma once

#define ANCHOR() __builtin_dwarf_cfa()
