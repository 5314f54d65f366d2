// Package cli is the commands: it reads the call, wires the parts together and shows progress.
// Results go to standard output, and progress and logs to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/term"

	"abreast/internal/redact"
	"abreast/internal/result"
	"abreast/internal/study"
)

// app is what every command is given.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// terminal is true where standard error is one, and color where standard output takes colours.
	terminal, color bool
	version         string
	// args is the call, without the program's name.
	args []string
}

// Main runs one call and returns its exit status. Cancelling ctx interrupts it.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	plain := os.Getenv("TERM") == "dumb"
	a := &app{
		stdin: stdin, stdout: output{stdout}, stderr: stderr, args: args, version: version(),
		terminal: widthOf(stderr) > 0 && !plain,
		color:    widthOf(stdout) > 0 && !plain && os.Getenv("NO_COLOR") == "",
	}
	started := false
	root := a.rootCommand(&started)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err != nil {
		err = redact.ForCall(args).Error(err)
	}

	var silent exitStatus
	var wrongCall *callError
	var wrongStudy *study.Error
	switch {
	case ctx.Err() != nil:
		if err != nil && !errors.As(err, &silent) && !errors.Is(err, context.Canceled) {
			fmt.Fprintln(stderr, "abreast:", err)
		}
		return result.ExitInterrupted
	case err == nil:
		return result.ExitOK
	case errors.As(err, &silent):
		return int(silent)
	case errors.As(err, &wrongStudy):
		fmt.Fprintln(stderr, err)
		return result.ExitUsage
	}
	fmt.Fprintln(stderr, "abreast:", err)
	if !started || errors.As(err, &wrongCall) {
		return result.ExitUsage
	}
	return result.ExitFailed
}

// callError is a wrong call: nothing was started.
type callError struct{ error }

func (e *callError) Unwrap() error { return e.error }

// usageError marks an error as the fault of the call. It is nil for nil.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return &callError{err}
}

func usagef(format string, args ...any) error { return usageError(fmt.Errorf(format, args...)) }

// exitStatus ends a command that has already said why.
type exitStatus int

func (e exitStatus) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// exitWith is the error that ends a command with a status. It is nil for success.
func exitWith(status int) error {
	if status == result.ExitOK {
		return nil
	}
	return exitStatus(status)
}

// output drops what is written after its reader has gone, so that the exit status stays the command's own.
type output struct{ io.Writer }

func (o output) Write(data []byte) (int, error) {
	n, err := o.Writer.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		return len(data), nil
	}
	return n, err
}

// widthOf is the width of a terminal, and 0 for anything else.
func widthOf(w io.Writer) int {
	if o, ok := w.(output); ok {
		w = o.Writer
	}
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// cacheDir holds builds, the unpacked built-in studies and the Kafka broker.
func cacheDir() (string, error) {
	if dir := os.Getenv("ABREAST_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder (%w): set ABREAST_CACHE to one", err)
	}
	return filepath.Join(dir, "abreast"), nil
}
