package xf

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pat/internal/testkit"
)

func TestGeneratedAgreesWithTheRuntime(t *testing.T) {
	source := []byte("#include <stddef.h>\n")
	source = append(source, testkit.Must(os.ReadFile("../runtime/store/xf_generated.h"))...)
	for name, value := range map[string]any{
		"XF_GENERATED_MODULE": GeneratedModule, "XF_GENERATED": typeGenerated, "XF_CUT_GENERATED": CutGenerated,
		"sizeof(struct xf_generated)": sizeOf[keyed](), "offsetof(struct xf_generated, name)": sizeOf[record](),
	} {
		source = fmt.Appendf(source, "_Static_assert(%s == %d, %[1]q);\n", name, value)
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "generated.c"), source, 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, folder, "gcc", "-fsyntax-only", "-I", testkit.Must(filepath.Abs("../runtime")), "generated.c")
}
