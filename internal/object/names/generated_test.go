package names

import "testing"

func TestGenerated(t *testing.T) {
	const tags = "B2v1B38c8tJTIeFIjxB2IKSgI4CrvQClQZ6FczSBAA_3dE5ArrayIdLi1E1C7mutable7alignedE"
	for symbol, want := range map[string]string{
		"_ZN8__main__5inner" + tags:                                         "inner (numba)",
		"_ZN7cpython8__main__5inner" + tags:                                 "inner (numba)",
		"cfunc._ZN4grid4make12_3clocals_3e4stepB2" + tags[2:]:               "grid.make.<locals>.step (numba)",
		"_ZN13_3cdynamic_3e36__numba_parfor_gufunc_0x7f1e2c3d4e50" + tags:   "parallel loop (numba)",
		"_ZN4grid5relaxIdEEvT_":                                             "grid::relax<>",
		"JS:*relax app.js:3.1":                                              "JS:*relax app.js:3.1",
		"libxsmm_skx_f64_nn_32x32x32_32_32_32_a1_b1_p0_br0_uh0_si0_tc0.mxm": "libxsmm_skx_f64_nn_32x32x32_32_32_32_a1_b1_p0_br0_uh0_si0_tc0.mxm",
	} {
		if got, _ := Generated(symbol); got != want {
			t.Errorf("%s is shown as %q, not %q", symbol, got, want)
		}
	}
}
