/* Pat's API for C and C++. Build with: pkg-config --cflags --libs pat
   That defines CRAYPAT. In a program that is not being profiled, these calls do nothing and succeed. */
#ifndef PAT_API_H
#define PAT_API_H

#define PAT_API_FAIL 0
#define PAT_API_OK 1

#define PAT_STATE_OFF 0
#define PAT_STATE_ON 1
#define PAT_STATE_QUERY 2

#define PAT_CTRS_CPU 0

#ifdef __cplusplus
extern "C" {
#endif

/* Switches recording for the whole process, and returns the state that it was in. */
int PAT_record(int state);

/* Mark a region of the calling thread, shown as #id.label. Regions must nest. */
int PAT_region_begin(int id, const char *label);
int PAT_region_end(int id);

/* The same with no id, shown as #label. */
int PAT_region_push(const char *label);
int PAT_region_pop(const char *label);

/* Brings the raw file up to date, and gives its size unless nbytes is null. */
int PAT_flush_buffer(unsigned long *nbytes);

/* Renews the process's high-water mark of memory in the raw file. */
int PAT_heap_stats(void);

/* Reads the calling thread's counters, as PAT_RT_PERFCTR chose them. *nevents gives the room in the arrays,
   either of which may be null, and is set to how many were filled. With no arrays or no room, it is set to
   how many there are. */
int PAT_counters(int category, const char *names[], unsigned long values[], int *nevents);

/* Older forms of PAT_record, which act only in a tracing run and only in a sampling run. */
int PAT_tracing_state(int state);
int PAT_sampling_state(int state);

#ifdef __cplusplus
}
#endif

#endif
