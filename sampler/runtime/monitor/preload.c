// What a site preloads into every program. It needs no C library, so any loader accepts it. It names the runtime as its
// auxiliary library, which glibc's loader puts in its place and other loaders, such as musl's, pass over.
extern const char nothing;
