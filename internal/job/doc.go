// Package job owns executions: it commits their sinks, stores their snapshots, and restarts them.
//
// A [Manager] has a runner for each job, which makes every decision as a compare-and-set of the job's record.
// The runner drives an execution by giving orders to a team, which has a part of it on each member. A member on
// its own has one manager and calls its parts directly. In a [Cluster] the coordinator has the manager,
// and orders and requests travel as calls.
package job
