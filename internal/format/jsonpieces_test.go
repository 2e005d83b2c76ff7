package format

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSkimmingIsSteppingThroughEachByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var skimmed, stepped nesting
		runs := rapid.SampledFrom([]string{`"`, `\`, `\\`, `\"`, "[", "]", "{", "}", "a", "plain words", "z|~_^!#", "\xa2\xdb\xdc\xfd"})
		for range 5 {
			var data []byte
			for _, run := range rapid.SliceOfN(runs, 0, 40).Draw(t, "runs") {
				data = append(data, run...)
			}
			for _, b := range data {
				stepped.step(b)
			}
			if skimmed.skim(data); skimmed != stepped {
				t.Fatalf("after %q got %+v, want %+v", data, skimmed, stepped)
			}
		}
	})
}
