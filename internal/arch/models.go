package arch

import (
	"fmt"
	"strings"
)

// armCores are by the implementer and the part in MIDR_EL1.
var armCores = map[[2]uint32]string{
	{0x41, 0xd03}: "Arm Cortex-A53",
	{0x41, 0xd07}: "Arm Cortex-A57",
	{0x41, 0xd08}: "Arm Cortex-A72",
	{0x41, 0xd0b}: "Arm Cortex-A76",
	{0x41, 0xd0c}: "Arm Neoverse N1",
	{0x41, 0xd40}: "Arm Neoverse V1",
	{0x41, 0xd49}: "Arm Neoverse N2",
	{0x41, 0xd4f}: "Arm Neoverse V2",
	{0x41, 0xd84}: "Arm Neoverse V3",
	{0x41, 0xd8e}: "Arm Neoverse N3",
	{0x43, 0x0af}: "Marvell ThunderX2",
	{0x46, 0x001}: "Fujitsu A64FX",
	{0x48, 0xd01}: "HiSilicon Kunpeng 920",
	{0x6d, 0xd49}: "Microsoft Cobalt 100",
	{0xc0, 0xac3}: "AmpereOne",
	{0xc0, 0xac4}: "AmpereOne A",
}

// ModelName makes a name of what the runtime records of a CPU. That is one already, but for an Arm core, which has only a number.
func ModelName(recorded string) string {
	var id uint32
	if _, err := fmt.Sscanf(recorded, "MIDR %x", &id); err != nil {
		return strings.TrimSpace(recorded)
	}
	return ArmCore(id)
}

// ArmCore names the core with this MIDR_EL1.
func ArmCore(id uint32) string {
	implementer, part := id>>24, id>>4&0xfff
	if name := armCores[[2]uint32{implementer, part}]; name != "" {
		return name
	}
	return fmt.Sprintf("AArch64 part %#03x of implementer %#02x", part, implementer)
}
