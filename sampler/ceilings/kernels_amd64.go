package ceilings

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// kernelsHere returns what this CPU can run.
func kernelsHere() kernels {
	k := commonKernels()
	if cpu.X86.HasAVX {
		k.triad, k.read = triad256, read256
		k.widths = append(k.widths,
			widthKernels{256, fma256, multiply256, mix256, load256, store256, divide256, root256, singleDivide256, singleRoot256})
	}
	if cpu.X86.HasAVX512F {
		k.triad, k.read = triad512, read512
		k.widths = append(k.widths,
			widthKernels{512, fma512, multiply512, mix512, load512, store512, divide512, root512, singleDivide512, singleRoot512})
	}
	if !cpu.X86.HasFMA {
		k.fmaChain = nil
		for i := range k.widths {
			k.widths[i].fma = nil
		}
	}
	return k
}

// modelHere returns the CPU's name, as the runtime records it, and its numbers, since a cloud gives many models one name.
func modelHere() (name, numbers string) {
	const firstBrandLeaf = 0x80000002
	var brand []byte
	for i := range uint32(3) {
		brand, _ = binary.Append(brand, binary.LittleEndian, cpuid(firstBrandLeaf+i)) // words always fit
	}
	brand, _, _ = bytes.Cut(brand, []byte{0})
	return strings.TrimSpace(string(brand)), fmt.Sprintf("%x", cpuid(1)[0])
}

func nominalMHz() int {
	// Of several readings of the two clocks, one is not torn apart by the scheduler.
	read := func() (at time.Time, count uint64) {
		for least, i := farOff.Sub(at), 0; i < 5; i++ {
			before, now := time.Now(), ticks()
			if gap := time.Since(before); gap < least {
				least, at, count = gap, before, now
			}
		}
		return at, count
	}
	from, first := read()
	time.Sleep(time.Millisecond)
	to, last := read()
	return int(float64(last-first)/float64(to.Sub(from))*1000 + 0.5)
}

func cpuid(leaf uint32) (words [4]uint32)

// ticks is the counter that runs at the nominal rate.
func ticks() uint64

func fma256(rounds int, operands *operands)
func multiply256(rounds int, operands *operands)
func mix256(rounds int, operands *operands)
func load256(rounds int, operands *operands)
func store256(rounds int, operands *operands)
func divide256(rounds int, operands *operands)
func root256(rounds int, operands *operands)
func singleDivide256(rounds int, operands *operands)
func singleRoot256(rounds int, operands *operands)
func fma512(rounds int, operands *operands)
func multiply512(rounds int, operands *operands)
func mix512(rounds int, operands *operands)
func load512(rounds int, operands *operands)
func store512(rounds int, operands *operands)
func divide512(rounds int, operands *operands)
func root512(rounds int, operands *operands)
func singleDivide512(rounds int, operands *operands)
func singleRoot512(rounds int, operands *operands)

func triad256(a, b, c unsafe.Pointer, bytes, times int)
func triad512(a, b, c unsafe.Pointer, bytes, times int)
func read256(a, b, c unsafe.Pointer, bytes, times int)
func read512(a, b, c unsafe.Pointer, bytes, times int)
