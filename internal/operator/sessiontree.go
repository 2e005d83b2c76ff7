package operator

import "github.com/ramjet/ramjet/internal/flow"

// A session covers its first item's time to its last item's plus the timeout.
type session struct {
	first, last int64
	left, right int32
	key         int32 // the key's slot, or absorbed
}

const (
	noSession = 0  // session 0 is scratch for splay, so a zero root is an empty tree
	absorbed  = -1 // the key of a session that is not in a tree
)

// A sessionForest holds each key's open sessions in a splay tree ordered by
// time. An item usually falls in or beside the session that its key last used,
// which is the root; in any order of items the cost is logarithmic.
// A session's number is also the slot of its accumulator.
type sessionForest struct {
	sessions []session
	free     []int32
	timeout  int64
}

func (f *sessionForest) create(key int32, at int64) int32 {
	s := session{first: at, last: at, key: key}
	if last := len(f.free) - 1; last >= 0 {
		id := f.free[last]
		f.sessions[id], f.free = s, f.free[:last]
		return id
	}
	f.sessions = append(flow.Reserve(flow.Extend(f.sessions, 1), 1), s)
	return int32(len(f.sessions) - 1)
}

// side is 0 if an item at t belongs to the session, and otherwise -1 or 1 for before or after.
func (f *sessionForest) side(id int32, t int64) int {
	switch s := &f.sessions[id]; {
	case t <= s.first-f.timeout:
		return -1
	case t >= s.last+f.timeout:
		return 1
	}
	return 0
}

// splay returns the tree's new root: a session that t belongs to, or else one next to t.
func (f *sessionForest) splay(root int32, t int64) int32 {
	if root == noSession || f.side(root, t) == 0 {
		return root
	}
	s := f.sessions
	s[0].left, s[0].right = noSession, noSession
	var lower, higher int32 // the last sessions put in the trees before and after t, which hang from session 0
	for {
		side := f.side(root, t)
		if child := s[root].left; side < 0 && child != noSession {
			if f.side(child, t) < 0 && s[child].left != noSession {
				s[root].left, s[child].right, root = s[child].right, root, child
			}
			s[higher].left, higher = root, root
			root = s[root].left
		} else if child := s[root].right; side > 0 && child != noSession {
			if f.side(child, t) > 0 && s[child].right != noSession {
				s[root].right, s[child].left, root = s[child].left, root, child
			}
			s[lower].right, lower = root, root
			root = s[root].right
		} else {
			break
		}
	}
	s[lower].right, s[higher].left = s[root].left, s[root].right
	s[root].left, s[root].right = s[0].right, s[0].left
	return root
}

// place returns the key's session for an item at t, which is the tree's new root.
// If the item has joined two sessions, the later one is returned as swallowed.
func (f *sessionForest) place(root, key int32, t int64) (id, swallowed int32, created bool) {
	root = f.splay(root, t)
	if root == noSession {
		return f.create(key, t), noSession, true
	}
	if side := f.side(root, t); side != 0 {
		id = f.create(key, t)
		s, r := &f.sessions[id], &f.sessions[root]
		if side < 0 {
			s.left, s.right, r.left = r.left, root, noSession
		} else {
			s.right, s.left, r.right = r.right, root, noSession
		}
		return id, noSession, true
	}
	r := &f.sessions[root]
	if t < r.first {
		r.first = t
		if r.left = f.splay(r.left, t); r.left != noSession && f.side(r.left, t) == 0 {
			earlier := r.left
			return earlier, f.join(earlier, root), false
		}
	} else if t > r.last {
		r.last = t
		if r.right = f.splay(r.right, t); r.right != noSession && f.side(r.right, t) == 0 {
			return root, f.join(root, r.right), false
		}
	}
	return root, noSession, false
}

// join has a session take over the next one, which is its parent or its child.
func (f *sessionForest) join(earlier, later int32) int32 {
	e, l := &f.sessions[earlier], &f.sessions[later]
	e.last, e.right, l.key = l.last, l.right, absorbed
	return later
}

// removeFirst takes out a tree's earliest session, and returns the new root.
func (f *sessionForest) removeFirst(root, first int32) int32 {
	f.splay(root, f.sessions[first].first)
	f.sessions[first].key = absorbed
	return f.sessions[first].right
}

// open returns the sessions that are in trees.
func (f *sessionForest) open() []int32 {
	var ids []int32
	for id := 1; id < len(f.sessions); id++ {
		if f.sessions[id].key != absorbed {
			ids = append(ids, int32(id))
		}
	}
	return ids
}
