package main

import "os"

func Example() {
	os.Args = []string{"wordcount", "testdata"}
	main()
	// Unordered output:
	// to 2
	// be 2
	// or 1
	// not 1
}
