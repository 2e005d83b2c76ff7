// Package crashtest kills a real process that runs a job, again and again, and checks the job's output.
// It also opens the data directories of earlier releases. It has only tests.
package crashtest
