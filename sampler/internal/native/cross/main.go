// Cross builds the runtime of another CPU into a prefix, for the Makefile: cross CPU SOURCE FOLDER.
// It prints the command of the compiler.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"pat/internal/arch"
	"pat/internal/cc"
	"pat/sampler/internal/native"
)

func main() {
	log.SetFlags(0)
	cpu, source, folder := arch.Arch(os.Args[1]), os.DirFS(os.Args[2]), os.Args[3]
	compiler, err := cc.FindFor(cpu)
	if err == nil {
		_, err = native.Provide(context.Background(), source, cpu, folder, "../../../bin/pat-report")
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Join(compiler, " "))
}
