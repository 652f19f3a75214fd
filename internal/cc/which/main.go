// Which prints the path of the C compiler, for the Makefile.
package main

import (
	"fmt"
	"os"

	"pat/internal/cc"
)

func main() {
	compiler, err := cc.Find()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(compiler)
}
