package codec_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

func TestATimeInAMapsKeyIsFoundAgainOrRefused(t *testing.T) {
	type day struct {
		Shop string
		At   time.Time
	}
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for zone, refused := range map[*time.Location]bool{
		time.UTC: false, time.Local: false, time.FixedZone("", 2*3600): false,
		berlin: true, time.FixedZone("CET", 3600): true, time.FixedZone("", 5*3600+1800): true,
	} {
		key := day{"a", time.Date(2026, 3, 1, 0, 0, 0, 0, zone)}
		saved := codec.VectorOf(&[]map[day]time.Time{{key: key.At.In(berlin)}})
		data, err := saved.Encode(nil, flow.Selection{Hi: 1})
		if refused {
			if err == nil || !strings.Contains(err.Error(), "use its UTC()") {
				t.Errorf("saving the key %v gave %v", key, err)
			}
			continue
		}
		schema, _ := saved.Schema()
		var restored []map[day]time.Time
		decode, _ := codec.VectorOf(&restored).Decoder(schema)
		if _, err := decode(data, 1); err != nil || !restored[0][key].Equal(key.At) {
			t.Errorf("the key %v is not in %v, with error %v", key, restored, err)
		}
	}
}
