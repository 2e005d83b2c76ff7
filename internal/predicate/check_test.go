package predicate

import (
	"errors"
	"testing"

	"github.com/ramjet/ramjet/internal/hzwire"
)

func holding(values ...hzwire.Data) func() ([]Sample, error) {
	return func() (samples []Sample, _ error) {
		for _, value := range values {
			samples = append(samples, Sample{dataOf(int64(1)), value})
		}
		return samples, nil
	}
}

func TestCheck(t *testing.T) {
	unasked := func() ([]Sample, error) { return nil, errors.New("the samples were asked for") }
	people, addresses := typeOf[person](), typeOf[address]()
	json := dataOf(document(`{"City": "Oslo", "country": "NO"}`))
	for _, c := range []struct {
		tree   Tree
		value  *hzwire.Type
		stored func() ([]Sample, error)
		want   string
	}{
		{SQL("active AND Age > 2.5 AND Home.City LIKE 'O%' AND Visits[any].Zip = null AND __key < 5"), people, unasked, ""},
		{And(Equal("Token", [16]byte{}), Equal("Home", nil), InstanceOf("x")), people, unasked, ""},
		{Equal("Age", "old"), people, unasked, `"Age" is int32`},
		{Equal("Age", true), people, unasked, `"Age" is int32`},
		{Equal("Active", "yes"), people, unasked, `"Active" is bool`},
		{Equal("Name", born), people, unasked, `"Name" is string`},
		{Equal("Home", "Oslo"), people, unasked, `"Home" is record`},
		{Regex("Age", "1"), people, unasked, "needs a string"},
		{Equal("Tags", "a"), people, unasked, "Tags[any]"},
		{Partition(int32(1), Tree{}), people, unasked, "is int32 but the keys are int64"},
		{Equal("Agee", 1), people, unasked, "the samples were asked for"},
		{Not(Equal("Home.Town", "x")), people, nil, `no attribute "Home.Town" in predicate.person or in any stored entry; the attributes there are City, Zip`},
		{Equal("__key.id", 1), people, holding(), "no attributes there"},

		{Equal("Age", 1), addresses, holding(dataOf(address{}), dataOf(ann)), ""},
		{Equal("Age", "old"), addresses, holding(dataOf(ann)), `"Age" is int32`},
		{Equal("Agee", 1), addresses, holding(dataOf(ann)), "Active, Age, Born, City"},
		{Equal("country", "NO"), addresses, holding(json), ""},
		{Equal("county", "NO"), addresses, holding(json), `no attribute "county"`},

		{Equal("anything", 1), typeOf[document](), unasked, ""},
		{Equal("anything", 1), nil, holding(json), ""},
		{Equal("anything", 1), nil, holding(), ""},
		{Equal("anything", 1), nil, holding(dataOf(address{})), "City, Zip"},
	} {
		wantError(t, c.tree, c.tree.Check(typeOf[int64](), c.value, schemas, c.stored), c.want)
	}
}
