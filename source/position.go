package source

// A Position says where a source begins in input that was there before the job. A restart ignores it.
type Position int

const (
	// FromOldest reads all that is still there.
	FromOldest Position = iota
	// FromCurrent reads only what is added once the job has started.
	FromCurrent
	// FromContents reads the present entries of a map or cache, and then every later change, with no gap.
	FromContents
)
