package loader

const (
	platform = "x86_64"
	// cacheFlags marks the cache's entries for 64-bit x86 with glibc.
	cacheFlags = 0x0303
)

// variantFolders are where the loader looks first, on a processor that is new enough. glibc 2.37 dropped the last.
var variantFolders = []string{"glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v2", "haswell"}
