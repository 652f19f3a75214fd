package names

import (
	"regexp"
	"strings"
)

// The code of kernels that the host runs itself.
var (
	poclKernel   = regexp.MustCompile(`^_pocl_kernel_(\w+?)(?:_workgroup)?$`)
	targetKernel = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(\w+)_l(\d+)(?:_\d+)?(?:_debug__)?$`)
)

// IsPoCLKernel reports whether a link name is of the code that PoCL compiles for a kernel.
func IsPoCLKernel(symbol string) bool { return poclKernel.MatchString(symbol) }

// kernel returns the name for people of such code, or "".
func kernel(symbol string) string {
	switch {
	case IsPoCLKernel(symbol):
		return poclKernel.ReplaceAllString(symbol, "$1.KERNEL")
	case strings.HasPrefix(symbol, "__omp_offloading_"):
		if parts := targetKernel.FindStringSubmatch(symbol); parts != nil {
			return Display(parts[1]) + ".KERNEL@li." + parts[2]
		}
	}
	return ""
}
