// Package console tests the console's web page in headless Chromium, against real members on loopback.
//
// The tests need chromium on PATH, so they are behind a build tag:
//
//	go test -tags interop ./interop/console
//
// With -pictures DIR they also save what they see. This makes the picture in the manual again:
//
//	go test -tags interop ./interop/console -run TestPicture -picture $PWD/docs/console.png
package console
