//go:build interop && linux

package connectors

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// A server is a process that can be stopped and started again. It dies with the test.
type server struct {
	dir     string
	command func() *exec.Cmd
	ready   func(context.Context) error
	halt    syscall.Signal // stops it with no clean-up

	process *os.Process
	ended   chan struct{}
}

func (s *server) start() error {
	logPath := filepath.Join(s.dir, "log")
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	cmd := s.command()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Pdeathsig = log, log, s.halt
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	s.process, s.ended = cmd.Process, make(chan struct{})
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	go func() {
		defer close(s.ended)
		defer cancel()
		_ = cmd.Wait() // it is always killed
	}()
	for s.ready(ctx) != nil {
		if time.Sleep(100 * time.Millisecond); ctx.Err() != nil {
			text, _ := os.ReadFile(logPath)
			return fmt.Errorf("%s has not started:\n%s", cmd.Path, text[max(0, len(text)-4000):])
		}
	}
	return nil
}

func (s *server) crash() {
	if s.process != nil {
		_ = s.process.Signal(s.halt) // fails only if it has ended
		<-s.ended
	}
}

func (s *server) remove() {
	s.crash()
	_ = os.RemoveAll(s.dir) // it is among the temporary files
}

func command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{}
	return cmd
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd.Args, err, output)
	}
	return nil
}
