package settings

// Buffering is the variable that names the files which pat-run is to buffer. The runtime's lib/iobuf reads it.
const Buffering = "IOBUF_PARAMS"
