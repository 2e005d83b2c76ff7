// Package crashtest kills a real process that runs a job, again and again, and checks the job's output. It has only tests.
package crashtest
