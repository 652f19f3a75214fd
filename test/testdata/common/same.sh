# sh same.sh PROGRAM [OPTION...]: checks that the program prints what the plain one does when it is sampled at 1 kHz, and when
# it is traced, by default in every function and loop, with a burst at each sample.
# That run's experiment is PROGRAM+pat+*.
set -e
program=$1
shift
[ $# -gt 0 ] || set -- -u -L all -D trace-text-size=0
pat-build "$@" "./$program" "$program+pat"
"./$program" >"$program.plain"
export PAT_RT_SAMPLING_INTERVAL=1000 PAT_RT_BURSTS="${PAT_RT_BURSTS:-all}"
PAT_RT_EXPDIR_NAME=sampled-$program PAT_RT_REPORT_METHOD=0 pat-run "./$program" >"$program.sampled"
diff "$program.plain" "$program.sampled" >&2
"./$program+pat" >"$program.traced"
diff "$program.plain" "$program.traced" >&2
cat "$program.traced"
