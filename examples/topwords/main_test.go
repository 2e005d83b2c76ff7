package main

import (
	"context"
	"log"
)

func Example() {
	if err := topWords("testdata").Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output:
	//      4 rain
	//      2 plain
	//      2 spain
	//      1 away
	//      1 mainly
	//      1 stays
}
