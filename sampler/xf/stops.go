package xf

// KindCallsAtStop is XF_CALLS_AT_STOP of xf_slots.h.
const KindCallsAtStop Kind = 20
