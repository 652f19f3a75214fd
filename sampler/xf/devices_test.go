package xf

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"pat/internal/testkit"
)

func TestDevicesAgreeWithTheRuntime(t *testing.T) {
	source := append([]byte("#include <stddef.h>\n"), testkit.Must(os.ReadFile("../runtime/store/xf_devices.h"))...)
	for name, value := range map[string]any{
		"DEVICE": typeDevice, "COVERAGE": typeCoverage, "LOSS_UNREPORTED": LossUnreported, "LOSS_LATE": LossLate,
		"OPERATION": KindOperation, "SHAPE": KindShape, "SYNC": KindSync, "BUSY": KindBusy,
		"IS_HOST": IsHost, "SHARES_MEMORY": SharesMemory, "FIRST_BIN_NS": int64(FirstBin),
		"BY_OPERATIONS": ByOperations, "BY_KERNELS": ByKernels, "BY_ANY_DEVICE": ByAnyDevice,
		"KERNEL": Kernel, "TO_DEVICE": ToDevice, "FROM_DEVICE": FromDevice, "ON_DEVICE": OnDevice, "FILL": Fill,
		"PAGEABLE": Pageable, "PINNED": Pinned, "LAUNCHES": Launches, "DEVICE_NS": DeviceNs, "HOST_NS": HostNs,
		"AWAITED_NS": AwaitedNs, "BYTES": Bytes, "REPEATS": Repeats, "REPEATED_BYTES": RepeatedBytes, "MEMORY": Memory,
		"GRID": Grid, "BLOCK": Block, "TIMED": Timed, "SYNC_AWAITED_NS": SyncAwaitedNs, "SYNCS": Syncs, "NEEDLESS_SYNCS": NeedlessSyncs,
		"SYNC_GAP_NS": SyncGapNs,
	} {
		source = fmt.Appendf(source, "_Static_assert(XF_%s == %d, %[1]q);\n", name, value)
	}
	for name, layout := range map[string]reflect.Type{"device": reflect.TypeFor[Device](), "coverage": reflect.TypeFor[Coverage]()} {
		source = fmt.Appendf(source, "_Static_assert(sizeof(struct xf_%s) == %d, %[1]q);\n", name, layout.Size())
		for field := range layout.Fields() {
			member := strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}${3}_${2}${4}"))
			source = fmt.Appendf(source, "_Static_assert(offsetof(struct xf_%s, %s) == %d, %[2]q);\n", name, member, field.Offset)
		}
	}
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "devices.c"), source, 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, folder, "gcc", "-fsyntax-only", "-I", testkit.Must(filepath.Abs("../runtime")), "devices.c")
}
