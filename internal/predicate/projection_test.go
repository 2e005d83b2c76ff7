package predicate

import (
	"reflect"
	"testing"
)

func project[R any](p Projection[R]) (result R, ok bool, err error) {
	value := dataOf(ann)
	ok, err = must(p.Projector(schemas)).Project(dataOf(int64(7)), value, &result)
	clear(value) // the result must not alias it
	return result, ok, err
}

func TestAttribute(t *testing.T) {
	if got, ok, err := project(Attribute[address]("Visits[1]")); !ok || !reflect.DeepEqual(got, ann.Visits[1]) {
		t.Errorf("got %v, %v, %v", got, ok, err)
	}
	if got, ok, err := project(Attribute[int64]("Age")); !ok || got != 2 {
		t.Errorf("got %v, %v, %v", got, ok, err)
	}
	if got, ok, err := project(Attribute[*string]("Home.City")); ok || err != nil {
		t.Errorf("a null gives %v, %v, %v", got, ok, err)
	}
	_, _, err := project(Attribute[int8]("ID"))
	wantError(t, "a value that does not fit", err, `attribute "ID"`)
}

func TestAttributes(t *testing.T) {
	type row struct {
		Key  int
		Name string
		Nick *string
		Tags []string
	}
	got, ok, err := project(Attributes[row]("__key", "Name", "Nick", "Tags"))
	if !ok || !reflect.DeepEqual(got, row{7, ann.Name, nil, ann.Tags}) {
		t.Errorf("got %v, %v, %v", got, ok, err)
	}
	_, _, err = project(Attributes[row]("__key", "Nick", "Nick", "Tags"))
	wantError(t, "a null string", err, "field Name must be a *string")
}

func TestProjectionMistakes(t *testing.T) {
	people := typeOf[person]()
	for want, err := range map[string]error{
		"":                          Projection[int]{}.Check(nil, people, schemas, nil),
		`no attribute "Agee"`:       Attribute[int]("Agee").Check(nil, people, schemas, nil),
		"[any] cannot be projected": Attribute[string]("Tags[any]").Check(nil, people, schemas, nil),
		"not a struct of 1 fields":  Attributes[address]("Name").Check(nil, people, schemas, nil),
		"no attribute is named":     Attributes[address]().Check(nil, people, schemas, nil),
		"name is not exported":      Attributes[struct{ name string }]("Name").Check(nil, people, schemas, nil),
	} {
		wantError(t, "Check", err, want)
	}
}

func BenchmarkProject(b *testing.B) {
	value, projector := dataOf(ann), must(Attribute[int64]("ID").Projector(schemas))
	var id int64
	for b.Loop() {
		must(projector.Project(nil, value, &id))
	}
}
