package watchers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// A node is one name in the file system that some subscription depends on. No link stands above a node.
type node struct {
	parent *node
	name   string
	// folder is set while the node is known to be a folder whose entries matter, or a mount point.
	folder *folder
	// subscriptions end at this node, or pass through it as a link.
	subscriptions []*Subscription
}

type folder struct {
	inode        inode
	fs           *fileSystem
	isMountPoint bool
	// isFile marks a single file that is mounted here. It has a watch like a folder's, but no entries.
	isFile   bool
	children map[string]*node
	// aliases are other nodes for the same folder, as under a bind mount. They share this one's watch.
	aliases []*node
}

func (n *node) path() string {
	if n.parent == nil {
		return "/"
	}
	var room [256]byte
	return string(n.appendPath(room[:0]))
}

func (n *node) appendPath(path []byte) []byte {
	if n.parent == nil {
		return path
	}
	path = append(n.parent.appendPath(path), '/')
	return append(path, n.name...)
}

// isOpen reports whether n is known to be a folder, and so can have children.
func (n *node) isOpen() bool { return n != nil && n.folder != nil && !n.folder.isFile }

func (n *node) isMountPoint() bool { return n.folder != nil && n.folder.isMountPoint }

// lookUp returns the node at a path beneath n that has no links, or nil.
func (n *node) lookUp(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		if name != "" {
			n = n.find(name)
		}
	}
	return n
}

func (n *node) isWithin(ancestor *node) bool {
	return n == ancestor || n.parent != nil && n.parent.isWithin(ancestor)
}

// isCurrent is false for a node that has been pruned, or whose folder has been forgotten.
func (n *node) isCurrent() bool {
	return n.parent == nil || n.parent.find(n.name) == n && n.parent.isCurrent()
}

func (n *node) find(name string) *node {
	if n == nil || n.folder == nil {
		return nil
	}
	return n.folder.children[name]
}

func (n *node) child(name string) *node {
	child := n.folder.children[name]
	if child == nil {
		child = &node{parent: n, name: name}
		if n.folder.children == nil {
			n.folder.children = map[string]*node{}
		}
		n.folder.children[name] = child
	}
	return child
}

// isListed reports whether a subscription of at least the given depth ends at n.
func (n *node) isListed(depth Depth) bool {
	return slices.ContainsFunc(n.subscriptions, func(s *Subscription) bool { return s.lists(n, depth) })
}

func (s *Subscription) lists(n *node, depth Depth) bool {
	return s.depth >= depth && s.reached && s.end == n
}

func (n *node) isInTree() bool {
	return n != nil && (n.isListed(Tree) || n.parent.isInTree())
}

func components(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// attach resolves a subscription's path. Each folder is watched before anything in it is looked at.
func (f *Files) attach(s *Subscription) {
	n, names := f.root, components(s.path)
	for len(names) > 0 && f.enter(n) {
		name := names[0]
		names = names[1:]
		switch {
		case name == ".." && n.parent != nil:
			// The subscription must also hear if the folder that it climbs out of is replaced.
			s.links, n = append(s.links, n), n.parent
		case name != "." && name != "..":
			if n = n.child(name); n.folder != nil || len(s.links) >= 2*maxLinks {
				continue
			}
			if target := f.readLink(n); target != "" {
				s.links, n = append(s.links, n), n.parent
				if names = append(components(target), names...); filepath.IsAbs(target) {
					n = f.root
				}
			}
		}
	}
	s.end, s.reached = n, len(names) == 0
	for _, n := range append(slices.Clip(s.links), n) {
		if last := len(n.subscriptions) - 1; last < 0 || n.subscriptions[last] != s {
			n.subscriptions = append(n.subscriptions, s)
		}
	}
	switch {
	case s.lists(n, Tree):
		f.grow(n)
	case s.lists(n, Entries):
		if f.enter(n) {
			f.enterMountPointsIn(n)
		}
	case s.reached:
		f.enterMountPoint(n)
	}
	if parts, _ := f.neededPolling(s); len(parts) > 0 || s.polled.Load() != nil {
		f.unreviewed[s] = struct{}{}
	}
}

// readLink returns the target of n, or nothing if it is no link.
func (f *Files) readLink(n *node) string {
	path := n.path()
	fs, isMountPoint := f.fileSystemOf(n, path)
	if isMountPoint {
		return ""
	}
	target, err := ask(fs, path, func(path string) string {
		target, _ := os.Readlink(path)
		return target
	})
	if err != nil {
		f.failWith(n.parent, err)
	}
	return target
}

// detach takes a subscription off its nodes, and returns them.
func (s *Subscription) detach() []*node {
	if s.end == nil {
		return nil
	}
	nodes := append(s.links, s.end) //nolint:gocritic // The links are given up.
	for _, n := range nodes {
		n.subscriptions = slices.DeleteFunc(n.subscriptions, func(other *Subscription) bool { return other == s })
	}
	s.end, s.links = nil, nil
	return nodes
}

// grow watches n, if it is a folder, and every folder beneath it.
func (f *Files) grow(n *node) {
	if !f.enter(n) {
		return
	}
	// A folder that cannot be read cannot be watched either, and so shows as blind.
	path := n.path()
	entries, err := ask(n.folder.fs, path, func(path string) []os.DirEntry {
		entries, _ := os.ReadDir(path)
		return entries
	})
	if err != nil {
		f.failWith(n, err)
	}
	prefix := strings.TrimSuffix(path, "/") + "/"
	for _, entry := range entries {
		if entry.IsDir() || f.mountedAt(prefix+entry.Name()) != nil {
			f.grow(n.child(entry.Name()))
		}
	}
}

// renew forgets all that is known at and beneath n, resolves the subscriptions concerned again, and
// tells them.
func (f *Files) renew(n *node) {
	if !n.isCurrent() {
		return
	}
	var concerned []*Subscription
	var held [][]*node
	for _, s := range f.forget(n, nil) {
		if s.end != nil { // One that passes through links is found more than once.
			concerned, held = append(concerned, s), append(held, s.detach())
		}
	}
	for _, s := range concerned {
		f.attach(s)
		f.notices = append(f.notices, notice{s, s.path, true})
	}
	// Pruning comes last, so that a watch which is still needed is never dropped for a moment.
	for i, s := range concerned {
		f.pruneAll(held[i], s.depth)
	}
	if n.parent.isInTree() {
		f.grow(n)
	} else if n.parent != nil && n.parent.isListed(Entries) {
		f.enterMountPoint(n)
	}
	f.prune(n)
}

// forget drops the watches and nodes beneath n, and adds the subscriptions at and beneath it to found.
func (f *Files) forget(n *node, found []*Subscription) []*Subscription {
	found = append(found, n.subscriptions...)
	n.subscriptions = nil
	if n.folder != nil {
		for _, child := range n.folder.children {
			found = f.forget(child, found)
		}
		f.leave(n)
	}
	return found
}

// pruneAll drops what only a subscription of this depth, now detached from these nodes, needed.
func (f *Files) pruneAll(nodes []*node, depth Depth) {
	for _, n := range nodes {
		if depth != Itself && n.isCurrent() {
			f.pruneBeneath(n)
		}
		f.prune(n)
	}
}

func (f *Files) pruneBeneath(n *node) {
	if n.folder == nil || n.isInTree() {
		return
	}
	for _, child := range n.folder.children {
		f.pruneBeneath(child)
		f.drop(child)
	}
}

// prune drops n and its ancestors for as long as nothing needs them.
func (f *Files) prune(n *node) {
	if n.isCurrent() {
		for f.drop(n) {
			n = n.parent
		}
	}
}

func (f *Files) drop(n *node) (dropped bool) {
	if n.folder != nil {
		if len(n.folder.children) > 0 || n.isListed(Entries) || n.isInTree() {
			return false
		}
		if n.isMountPoint() && (len(n.subscriptions) > 0 || n.parent != nil && n.parent.isListed(Entries)) {
			return false
		}
		f.leave(n)
	}
	if len(n.subscriptions) > 0 || n.parent == nil {
		return false
	}
	delete(n.parent.folder.children, n.name)
	return true
}
