//go:build unix

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/ramjet/ramjet/internal/freeport"
)

// The test binary is also the programs that the scripts run.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ramjet": main, "app": appMain})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// A server that hangs up stands in for the default addresses, which no script may use.
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			env.Defer(func() { _ = listener.Close() })
			go func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					_ = conn.Close()
				}
			}()
			env.Setenv("TAKEN", listener.Addr().String())
			env.Setenv("RAMJET_SERVER", listener.Addr().String())
			env.Values[processesKey{}] = map[string]*process{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "start": start, "await": await, "signal": send, "ended": ended,
			"eventually": eventually, "get": get, "windows": saveAsWindows, "certificate": certificate, "ports": ports,
		},
	})
}

const patience = 2 * time.Minute

func until(ts *testscript.TestScript, holds func() bool, what func() string) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("waited in vain for %s", what())
		}
	}
}

func codeOf(ts *testscript.TestScript, err error) string {
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // exec does not wrap it
		return strconv.Itoa(exit.ExitCode())
	}
	ts.Check(err)
	return "0"
}

// exits CODE PROGRAM ARGS... is exec for a program that is to fail.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if code := codeOf(ts, ts.Exec(args[1], args[2:]...)); code != args[0] {
		ts.Fatalf("the exit code is %s", code)
	}
}

// eventually PATTERN PROGRAM ARGS... runs a program until its standard output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	until(ts, func() bool {
		return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout"))
	}, func() string { return args[0] })
}

type processesKey struct{}

// A process runs in the background, and its two streams are gathered as one.
type process struct {
	cmd  *exec.Cmd
	wait func() error

	mu     sync.Mutex
	output strings.Builder
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func processes(ts *testscript.TestScript) map[string]*process {
	return ts.Value(processesKey{}).(map[string]*process)
}

// start [-tty] NAME [VARIABLE=VALUE...] PROGRAM ARGS... starts a process, perhaps on a pseudo-terminal.
func start(ts *testscript.TestScript, _ bool, args []string) {
	onTerminal := args[0] == "-tty"
	if onTerminal {
		args = args[1:]
	}
	p := &process{cmd: exec.Command("env", args[1:]...)}
	p.cmd.Dir, p.cmd.Env = ts.MkAbs("."), []string{"PATH=" + ts.Getenv("PATH"), "RAMJET_SERVER=" + ts.Getenv("RAMJET_SERVER"), "GOCOVERDIR=" + ts.Getenv("GOCOVERDIR")}
	var copying sync.WaitGroup
	if onTerminal {
		terminal, err := pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 24, Cols: 120})
		ts.Check(err)
		copying.Go(func() {
			_, _ = io.Copy(p, terminal)
			_ = terminal.Close()
		})
	} else {
		p.cmd.Stdout, p.cmd.Stderr = p, p
		ts.Check(p.cmd.Start())
	}
	p.wait = sync.OnceValue(func() error {
		defer copying.Wait()
		return p.cmd.Wait()
	})
	processes(ts)[args[0]] = p
	ts.Defer(func() {
		_ = p.cmd.Process.Kill()
		_ = p.wait()
	})
}

// await NAME PATTERN [VARIABLE] waits for a process's output to match, and keeps the pattern's group.
func await(ts *testscript.TestScript, _ bool, args []string) {
	p, pattern := processes(ts)[args[0]], regexp.MustCompile("(?m)"+args[1])
	until(ts, func() bool { return pattern.MatchString(p.String()) }, func() string { return fmt.Sprintf("%s in %q", args[1], p) })
	if len(args) > 2 {
		ts.Setenv(args[2], pattern.FindStringSubmatch(p.String())[1])
	}
}

// signal NAME INT|TERM|KILL
func send(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(processes(ts)[args[0]].cmd.Process.Signal(map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[1]]))
}

// ended NAME CODE waits for a process, whose output is then stdout.
func ended(ts *testscript.TestScript, _ bool, args []string) {
	p := processes(ts)[args[0]]
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Signal(syscall.SIGQUIT) }).Stop()
	if code := codeOf(ts, p.wait()); code != args[1] {
		ts.Fatalf("the exit code is %s, after %s", code, p)
	}
	_, _ = io.WriteString(ts.Stdout(), p.String())
}

// get URL has an answer's status and body as stdout.
func get(ts *testscript.TestScript, _ bool, args []string) {
	answer, err := (&http.Client{Timeout: patience}).Get(args[0])
	ts.Check(err)
	defer func() { _ = answer.Body.Close() }()
	_, _ = fmt.Fprintln(ts.Stdout(), answer.StatusCode)
	_, err = io.Copy(ts.Stdout(), answer.Body)
	ts.Check(err)
}

// windows utf-8|utf-16 FILE gives a file CRLF and a byte-order mark.
func saveAsWindows(ts *testscript.TestScript, _ bool, args []string) {
	encoding := unicode.UTF8BOM
	if args[0] == "utf-16" {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	text, err := encoding.NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}

// certificate CERT KEY writes a self-signed certificate for loopback.
func certificate(ts *testscript.TestScript, _ bool, args []string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ts.Check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	ts.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	ts.Check(err)
	for i, block := range []pem.Block{{Type: "CERTIFICATE", Bytes: cert}, {Type: "PRIVATE KEY", Bytes: private}} {
		ts.Check(os.WriteFile(ts.MkAbs(args[i]), pem.EncodeToMemory(&block), 0o600))
	}
}

// ports VARIABLE... sets each to a free address.
func ports(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		ts.Setenv(name, freeport.Address())
	}
}
