package query_test

import (
	"fmt"

	"github.com/ramjet/ramjet/query"
)

func Example() {
	adults := query.And(
		query.GreaterOrEqual("Age", 18),
		query.In("Address.Country", []string{"DE", "FR"}),
		query.Or(query.Equal("Tags[any]", "vip"), query.Not(query.Like("Email", "%@example.com"))),
	)
	fmt.Println(adults)
	// Output: Age >= 18 AND Address.Country IN ('DE', 'FR') AND (Tags[any] = 'vip' OR Email NOT LIKE '%@example.com')
}

func ExampleSQL() {
	fmt.Println(query.SQL("active and not (age < 18 or name = 'O''Neil')"))
	fmt.Println(query.SQL("age between 18 or 65").Err())
	// Output:
	// active = 'true' AND age >= '18' AND name != 'O''Neil'
	// SQL "age between 18 or 65": at position 16: expected AND, found "or"
}

func ExampleAttributes() {
	type Contact struct {
		Name  string
		Email *string // nil where the entry has none
	}
	fmt.Println(query.Attributes[Contact]("Name", "Address.Email"))
	// Output: (Name, Address.Email)
}
