package experiment

// UnmeasuredDevice says that the program used an interface to devices whose source was not loaded.
const UnmeasuredDevice NoteKind = "unmeasured-device"
