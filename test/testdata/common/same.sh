# sh same.sh PROGRAM [OPTION...]: traces the program, by default every function and loop of it, and
# checks that it prints what the plain one does. The experiment is PROGRAM+pat+*.
set -e
program=$1
shift
[ $# -gt 0 ] || set -- -u -L all -D trace-text-size=0
pat-build "$@" "./$program" "$program+pat"
"./$program" >"$program.plain"
"./$program+pat" >"$program.traced"
diff "$program.plain" "$program.traced" >&2
cat "$program.traced"
