// Pat-report prints tables from experiments.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/cmd/internal/monitor"
)

func main() {
	// A closed pipe then gives an error that ends the command quietly, after it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	command := commands.Report(&commands.ReportOptions{})
	command.Main(func(ctx context.Context) error {
		options, operands, err := commands.ParseReport(os.Args[1:])
		if err != nil {
			return err
		}
		if options.Finish == "" {
			driver.SpareMemory()
			return options.Run(ctx, operands, command.Warn)
		}
		os.Stderr = os.Stdout // the runtime discards descriptor 2, where Go would report its own failures
		if monitor.IsSpooled(options.Finish) {
			return monitor.Finish(ctx, options.Finish, os.Stderr)
		}
		driver.SpareMemory()
		return driver.Finish(ctx, options.Finish, os.Stderr)
	})
}
