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

// IsPoCLKernel reports whether a link name is of the code that PoCL compiles for a kernel, or of a routine that it adds.
func IsPoCLKernel(symbol string) bool {
	return strings.HasPrefix(symbol, "_pocl_kernel_") || strings.HasPrefix(symbol, "__pocl_") || strings.HasPrefix(symbol, "_cl_")
}

// kernel returns the name for people of such code, or "".
func kernel(symbol string) string {
	switch {
	case strings.HasPrefix(symbol, "_pocl_kernel_"):
		return poclKernel.ReplaceAllString(symbol, "$1.KERNEL")
	case strings.HasPrefix(symbol, "__omp_offloading_"):
		if parts := targetKernel.FindStringSubmatch(symbol); parts != nil {
			return Display(parts[1]) + ".KERNEL@li." + parts[2]
		}
	}
	return ""
}
