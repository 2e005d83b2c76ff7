package limittest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
)

func postEndlessly(t *testing.T) error {
	handler := console.New(start(t, ramjet.Config{}), console.Options{})
	defer handler.Close()
	body := io.MultiReader(strings.NewReader(`{"definition": "`), io.LimitReader(endless{}, hugeMiB<<20))
	request, answer := httptest.NewRequestWithContext(within(t), http.MethodPost, "http://localhost/api/v1/jobs", body), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	request.RemoteAddr = "127.0.0.1:1"
	handler.ServeHTTP(answer, request)
	return errors.New(answer.Body.String())
}

// command runs the subcommand member in a further process, under the same cap, and returns its console's address.
func command(t *testing.T) string {
	member := exec.CommandContext(context.WithoutCancel(t.Context()), os.Args[0], "member", "--console", "127.0.0.1:0")
	member.Env = append(os.Environ(), asCommand+"=1")
	member.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	notes, err := member.StderrPipe()
	must(t, err)
	must(t, member.Start())
	t.Cleanup(func() {
		checkPeak(t, member.Process.Pid)
		_ = member.Process.Kill()
		_ = member.Wait()
	})
	for lines := bufio.NewScanner(notes); lines.Scan(); {
		if address, found := strings.CutPrefix(lines.Text(), "Console: http://"); found {
			return address
		}
	}
	t.Fatal("the member has not started its console")
	return ""
}

// ask sends a request, and returns any status but 200 as an error.
func ask(conn net.Conn, path, headers string) error {
	_, _ = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n", path, headers) // the answer may come before the end
	answer, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || answer.StatusCode == http.StatusOK {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	body, _ := io.ReadAll(answer.Body)
	return fmt.Errorf("%s: %s", answer.Status, body)
}

func header(size int) string { return "Filler: " + strings.Repeat("x", size) + "\r\n" }

func sendHugeHeader(t *testing.T) error { return ask(dial(t, command(t)), "/healthz", header(100<<10)) }

func connectManyBrowsers(t *testing.T) error {
	return crowd(t, command(t), 1024, "GET /healthz HTTP/1.1\r\n"+header(60<<10), func(conn net.Conn) error { return ask(conn, "/healthz", "") })
}

func tailManyTimes(t *testing.T) (err error) {
	address := command(t)
	for n := 0; n <= 32 && err == nil; n++ {
		err = ask(dial(t, address), "/api/v1/maps/m/tail", "")
	}
	return err
}
