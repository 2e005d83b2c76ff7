package format_test

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

func pipe(t *testing.T, content string) source.FileSource[string] {
	r, w, err := os.Pipe()
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, r.Close()) })
	_, err = w.WriteString(content)
	expect.NoError(t, errors.Join(err, w.Close()))
	return source.Files(fmt.Sprint("/dev/fd/", r.Fd()))
}

func TestPipes(t *testing.T) {
	wantRead(t, pipe(t, cleanCSV).CSV[order](), cleanOrders...)
	wantRead(t, pipe(t, "["+object1+","+object2+"]").JSONArray[order](), cleanOrders...)
	expect.Error(t, failure(t, pipe(t, object1).JSONLines[struct{ Total int }]()), "no record fills the field Total")
}
