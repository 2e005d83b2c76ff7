// Package install tests that the module can be used from outside its checkout: from a module zip, and from git.
//
// The test needs git and compiles the whole command, so it is behind a build tag:
//
//	go test -tags interop ./interop/install
package install
