module github.com/ramjet/ramjet

go 1.27

require (
	github.com/DataDog/sketches-go v1.4.8 // indirect
	github.com/bmatcuk/doublestar/v4 v4.10.7 // indirect
	github.com/klauspost/cpuid/v2 v2.2.10 // indirect
	github.com/zeebo/xxh3 v1.1.0 // indirect
	go.uber.org/goleak v1.3.0 // indirect
	golang.org/x/sys v0.30.0 // indirect
	golang.org/x/text v0.44.0 // indirect
	google.golang.org/protobuf v1.36.11 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)
