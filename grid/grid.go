package grid

// A Grid is a member's way to the maps, caches and lists.
type Grid struct{}

// Config configures maps and caches.
type Config struct{}
