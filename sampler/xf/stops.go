package xf

// KindCountAtStop is XF_COUNT_AT_STOP of xf_slots.h.
const KindCountAtStop Kind = 20
