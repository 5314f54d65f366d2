// Command testserver serves on $PORT with the faults that its flags switch on.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"abreast/internal/testserver"
)

func main() {
	var options testserver.Options
	options.Register(flag.CommandLine)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := testserver.Run(ctx, options)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
