package main

import "runtime"

// Only the first thread has the parent-death signal that a launcher set, so that one must start the program.
func init() { runtime.LockOSThread() }
