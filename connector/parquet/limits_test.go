package parquet

import (
	"bytes"
	"testing"
)

func TestAPageIsDecodedWhateverSizeItsHeaderGives(t *testing.T) {
	page := bytes.Repeat([]byte("0123456789"), 20_000)
	for _, codec := range limitedCodecs {
		compressed, err := codec.Encode(nil, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{0, len(page) - 1, len(page), len(page) + 1} {
			dst := make([]byte, size)
			got, err := codec.Decode(dst, compressed)
			if err != nil || !bytes.Equal(got, page) {
				t.Errorf("%v, with room for %d bytes: got %d: %v", codec, size, len(got), err)
			}
			if size >= len(page) && !bytes.HasPrefix(dst, page) { // the library looks for it there
				t.Errorf("%v, with room for %d bytes: the page is elsewhere", codec, size)
			}
		}
	}
}
