# sh same-aarch64.sh PROGRAM [OPTION...]: as same.sh, under the emulator, and with no run that is only sampled.
set -e
program=$1
shift
[ $# -gt 0 ] || set -- -u -L all -D trace-text-size=0
pat-build "$@" "./$program" "$program+pat"
emulate "./$program" >"$program.plain"
PAT_RT_SAMPLING_INTERVAL=1000 PAT_RT_BURSTS="${PAT_RT_BURSTS:-all}" emulate "./$program+pat" >"$program.traced"
diff "$program.plain" "$program.traced" >&2
pat-report -f ap2 "$program"+pat+*t >&2
cat "$program.traced"
