package statements

import (
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, scan func([]byte) []Loop, text string, want []Loop) {
	for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
		if got := scan([]byte(text)); !slices.Equal(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}

func TestC(t *testing.T) {
	check(t, inC, `void f(void) { // for (
#pragma omp parallel \
    for
  for (i = 0;
       i < n; i++)
    while (g("for }", '('))
      if (a) { b(); }
      else c();
  /* while (
   */ for (;;) {
    d();
  }
}`, []Loop{
		{4, 2, 5, 8, false, Control{Point{4, 3}, Point{5, 13}, false}},
		{6, 6, 6, 8, false, Control{Point{6, 5}, Point{6, 27}, false}},
		{10, 10, 10, 12, false, Control{Point{10, 7}, Point{10, 13}, true}},
	})
}

func TestFortran(t *testing.T) {
	on := func(line int) Control { return Control{From: Point{Line: line}, To: Point{Line: line}} }
	check(t, inFortran, `double precision done
!$OMP PARALLEL DO &
!$OMP PRIVATE(j)
rows: DO k = 1, n
  ! do not
  do 10 j = 1, n
  do 10, i = 1, n
10 continue
END DO rows
!$OMP END PARALLEL DO
do while (x)
  done = 1
enddo`, []Loop{{4, 2, 4, 9, true, on(4)}, {6, 6, 6, 8, true, on(6)}, {7, 7, 7, 8, true, on(7)}, {11, 11, 11, 13, true, on(11)}})
}
