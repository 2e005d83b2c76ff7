package core

import (
	"slices"

	"github.com/ramjet/ramjet/access"
)

// Needs adds to the permissions that the job's submitter must have.
func (v Vertex) Needs(permissions ...access.Permission) Vertex {
	v.def.Permissions = slices.Concat(v.def.Permissions, permissions)
	return v
}
