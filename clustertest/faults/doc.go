// Package faults runs a cluster of real processes on loopback, and kills, freezes, cuts off, adds and removes its
// members while a job and clients use it. By default it makes each kind of fault once; -faults asks for more.
package faults
