package hzclient

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

func sampleOf[T any](t *testing.T, schemas *hzwire.Schemas, value T) predicate.Sample {
	codec, err := hzwire.CodecFor[T]()
	if err != nil {
		t.Fatal(err)
	}
	schemas.Add(codec.Schemas()...)
	data, _ := codec.Append(nil, &value)
	return predicate.Sample{Key: data, Value: data}
}

func TestAttributesAreSentAsTheyAreStored(t *testing.T) {
	type line struct {
		SKU string `hz:"sku"`
	}
	type order struct {
		ID    int64  `hz:"orderId"`
		Lines []line `hz:"lines"`
		Gift  *line  `hz:"gift"`
	}
	type shouted struct{ ORDERID int64 }
	schemas := hzwire.NewSchemas(nil)
	bare, full := sampleOf(t, schemas, order{}), sampleOf(t, schemas, order{1, []line{{"a"}}, &line{"b"}})
	document := sampleOf(t, schemas, json.RawMessage(`{"orderId": 1, "gift": {"sku": "b"}, "lines": [{"sku": "a"}]}`))
	tree := func(id, line, gift string) predicate.Tree {
		return predicate.And(predicate.Not(predicate.In(id, 1, "x")), predicate.Between("__key."+id, 1, 2.5),
			predicate.Or(predicate.Like(line, "Lines"), predicate.Greater(gift, "a"), predicate.NotEqual(gift, nil)))
	}
	asked := tree("OrderID", "Lines[any].SKU", "Gift.SKU")
	where, _ := tree("orderId", "lines[any].sku", "gift.sku").MarshalBinary()
	type pair struct{ A, B *string }
	project, _ := predicate.Attributes[pair]("lines[0].sku", "gift.sku").MarshalBinary()
	for _, samples := range [][]predicate.Sample{{bare, full}, {document}, {document, full}} {
		q, err := NewQuery(asked, predicate.Attributes[pair]("LINES[0].Sku", "this.gift.SKU"), samples, schemas)
		if err != nil || !bytes.Equal(q.predicate, where) || !bytes.Equal(q.projection, project) || q.Columns != 2 {
			t.Errorf("got %+v, %v", q, err)
		}
	}

	if got, want := asked.String(), tree("OrderID", "Lines[any].SKU", "Gift.SKU").String(); got != want {
		t.Errorf("the caller's predicate has become %s", got)
	}

	for reason, test := range map[string]struct {
		where   predicate.Tree
		samples []predicate.Sample
	}{
		"none of the entries":            {predicate.Equal("Gift.SKU", "b"), []predicate.Sample{bare}},
		"both as orderId and as ORDERID": {predicate.Equal("OrderID", 1), []predicate.Sample{full, sampleOf(t, schemas, shouted{})}},
		"does not take whole":            {predicate.NotEqual("Gift", nil), []predicate.Sample{full}},
	} {
		if _, err := NewQuery(test.where, predicate.Projection[int]{}, test.samples, schemas); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%v: got %v, want %q", test.where, err, reason)
		}
	}
}
