package names

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const rust = "_ZN4core3ptr23drop_in_place$LT$a..part$GT$17h0123456789abcdefE"
	for name, want := range map[string]Parsed{
		"step":                        {"step", "step", Entry},
		"step.cold":                   {"step", "step", Cold},
		"step.constprop.0.isra.0":     {"step", "step", Clone},
		"step.part.0.constprop.1":     {"step", "step", Split},
		"step._omp_fn.2.cold":         {"step", "step", Cold},
		"step.lto_priv.1":             {"step", "step.lto_priv.1", Entry},
		"step.lto_priv.1.cold":        {"step", "step.lto_priv.1", Cold},
		"inner.0._omp_fn.0":           {"inner", "inner.0", Parallel},
		"master.0.step_.cold":         {"master.0.step_", "master.0.step_", Cold},
		"master.0.cold":               {"master", "master.0", Cold},
		"step.avx2":                   {"step", "step", Clone},
		"step.omp_outlined.3":         {"step", "step", Parallel},
		"step.omp_outlined_debug__":   {"step", "step", Split},
		"step_..omp_par":              {"step_", "step_", Parallel},
		".omp_outlined..4":            {"", "", Parallel},
		".omp.reduction.reduction_fn": {"", "", Split},
		"__a.b_MOD_step":              {"__a.b_MOD_step", "__a.b_MOD_step", Entry},
		rust + ".llvm.123":            {rust, rust + ".llvm.123", Entry},
	} {
		if got := Parse(name); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestDisplay(t *testing.T) {
	for symbol, want := range map[string]string{
		"f": "f", "_Zero": "_Zero", "_Rb": "_Rb", "get_mp_count": "get_mp_count", "dgemm_": "dgemm_",
		"_ZN4grid5relaxIdEEvT_":       "grid::relax<>",
		"_ZNSt6vectorIdSaIdEEC2Ev":    "std::vector<>::vector",
		"_ZNK1AltERKS_":               "A::operator<",
		"_Z4nameB5cxx11v":             "name",
		"_ZZ4mainENKUlT_E_clIiEEDaS_": "main::{lambda(auto:1)#1}::operator()<>",
		"_pocl_kernel_dot_workgroup":  "dot.KERNEL",
		"__omp_offloading_fe00_98a142__ZN4grid5relaxIdEEvT__l177_debug__": "grid::relax<>.KERNEL@li.177",
		"_Znwm@plt":                                 "operator new@plt",
		"_ZN4core3fmt5write17h0123456789abcdefE":    "core::fmt::write",
		"_RINvNtCs1234_4core3mem4swapdECs5678_3app": "core::mem::swap<>",
		"_RNvNtCs1234_7mycrate6solver4step":         "mycrate::solver::step",
		"__solver_MOD_step":                         "solver::step",
		"__solver.details_MOD_step":                 "solver::step",
		"solver_mp_step_":                           "solver::step",
		"step$solver_":                              "solver::step",
		"_QMsolverPstep":                            "solver::step",
		"_QMsolverFstepPinner":                      "solver::step::inner",
		"MAIN__":                                    "MAIN",
		"_ZN12_GLOBAL__N_14stepEv":                  "(anonymous namespace)::step",
		"_ZN9LAMMPS_NS9PairLJCut7computeEii":        "LAMMPS_NS::PairLJCut::compute",
		"_ZN1AIN1BIiEEE1CIS1_E1fEv":                 "A<>::C<>::f",
		"_ZN1A1fE" + strings.Repeat("P", 100) + "i": "A::f",
		"_ZThn8_N1A1fEv":                            "non-virtual thunk to A::f()",
	} {
		if got := Display(symbol); got != want {
			t.Errorf("%s: got %s, want %s", symbol, got, want)
		}
	}
}

func TestQuery(t *testing.T) {
	for _, test := range []struct {
		query, symbol string
		want          Fit
	}{
		{"A::operator<", "_ZNK1AltERKS_", Entire},
		{"operator<(A const&) const", "_ZNK1AltERKS_", Ending},
		{"operator<<", "_ZNK1AltERKS_", NoFit},
		{"A::operator()", "_ZN1AclEi", Entire},
		{"A::operator()(int)", "_ZN1AclEi", Entire},
		{"step", "_ZN12_GLOBAL__N_14stepEv", Entire},
		{"vector::vector", "_ZNSt6vectorIdSaIdEEC2Ev", Ending},
		{"swap", "_RINvNtCs1234_4core3mem4swapdECs5678_3app", Ending},
		{"u64::fmt", "_RNvXsX_NtNtCsgEmfK2I1SDS_4core3fmt3numyNtB7_5Debug3fmt", Entire},
		{"<u64 as core::fmt::Debug>::fmt", "_RNvXsX_NtNtCsgEmfK2I1SDS_4core3fmt3numyNtB7_5Debug3fmt", Entire},
		{"DGEMM", "dgemm_", Entire},
		{"other::step", "__solver_MOD_step", NoFit},
	} {
		display := Display(test.symbol)
		got := NewQuery(test.query).Fit(test.symbol, display)
		if got != test.want || got != NoFit && Key(test.query) != Key(display) {
			t.Errorf("%s against %s: got %d, want %d; keys %q and %q",
				test.query, display, got, test.want, Key(test.query), Key(display))
		}
	}
}
