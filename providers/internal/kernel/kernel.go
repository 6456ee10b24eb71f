// Package kernel has the watchers of the running kernel's state that several providers need: its parameters,
// its modules and its packet filter.
package kernel

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
	"github.com/tautcm/taut/watchers"
)

// WatchParameter polls a parameter, which is named as sysctl takes it.
func WatchParameter(poller *watchers.Poller, name string) resource.Watcher {
	what := "the kernel parameter " + name
	path := parameterPath(name)
	if !filepath.IsLocal(path) {
		return kit.Unwatched(what)
	}
	return kit.WatchProbe(poller, what, func(context.Context) (string, error) {
		return readIfThere(filepath.Join("/proc/sys", path))
	})
}

// parameterPath follows sysctl: if the first separator is a dot, then a slash stands for a dot in a name,
// as in net.ipv4.conf.eth0/100.rp_filter.
func parameterPath(name string) string {
	if first := strings.IndexAny(name, "./"); first < 0 || name[first] == '/' {
		return name
	}
	return strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

// WatchModule polls whether a module is loaded.
func WatchModule(poller *watchers.Poller, name string) resource.Watcher {
	return kit.WatchProbe(poller, "whether the kernel module "+name+" is loaded", func(context.Context) (string, error) {
		// The rest of a module's line counts its users, and changes all the time.
		modules, err := readIfThere("/proc/modules")
		if strings.Contains("\n"+modules, "\n"+name+" ") {
			return "loaded", nil
		}
		return "", err
	})
}

func readIfThere(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// WatchRuleset follows every table of the packet filter, but not the elements of its sets.
func WatchRuleset(poller *watchers.Poller) resource.Watcher { return &ruleset{poller: poller} }

type ruleset struct {
	poller    *watchers.Poller
	netfilter atomic.Pointer[watchers.Netfilter]
}

func (r *ruleset) Watch(wake func()) {
	r.netfilter.Store(watchers.SubscribeNetfilter(r.poller, func(watchers.NetfilterChange) { wake() }))
}

func (r *ruleset) Unwatch() {
	if netfilter := r.netfilter.Swap(nil); netfilter != nil {
		netfilter.Close()
	}
}

func (r *ruleset) Mark() {
	if netfilter := r.netfilter.Load(); netfilter != nil {
		netfilter.Look()
	}
}

func (r *ruleset) Watching() []watchers.Sight {
	const what = "the tables, chains and rules of nf_tables"
	if netfilter := r.netfilter.Load(); netfilter != nil {
		return []watchers.Sight{netfilter.Sight(what)}
	}
	return []watchers.Sight{{What: what}}
}
