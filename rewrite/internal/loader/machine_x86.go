package loader

const (
	platform = "x86_64"
	// cacheFlags marks the cache's entries for 64-bit x86 with glibc.
	cacheFlags = 0x0303
)
