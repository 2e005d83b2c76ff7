package parquet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"testing"

	"github.com/ramjet/ramjet/internal/format"
)

func TestACursorResumesAtAnyRow(t *testing.T) {
	type row struct {
		OrderID string
		Tags    []string `parquet:",list"`
	}
	want := []row{{"A1", []string{"a", "b"}}, {"A2", nil}, {"A3", []string{"c"}}}
	for _, path := range []string{"testdata/snappy.parquet", "testdata/zstd-v2.parquet"} {
		fields, _, err := describe[row]()
		content, openErr := os.Open(path)
		info, statErr := content.Stat()
		if err := errors.Join(err, openErr, statErr); err != nil {
			t.Fatal(err)
		}
		for lo := range len(want) + 1 {
			c, err := input[row]{fields}.Open(t.Context(), &format.File{Path: path, Size: info.Size()}, content, format.Range{Lo: int64(lo), Hi: math.MaxInt64})
			var got []row
			r := format.NewReader(c)
			for batch := new(format.Batch[row]); err == nil; got = append(got, batch.Items...) {
				err = r.Read(batch, 1)
			}
			if !errors.Is(err, io.EOF) || fmt.Sprint(got) != fmt.Sprint(want[lo:]) || r.Close() != nil {
				t.Errorf("%s from row %d: got %v and the error %v", path, lo, got, err)
			}
		}
		if err := content.Close(); err != nil {
			t.Error(err)
		}
	}
}
