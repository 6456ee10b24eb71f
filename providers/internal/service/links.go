package service

import (
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tautcm/taut/watchers"
)

// runlevelFolders have the links that enable an init script.
var runlevelFolders = []string{"/etc/rc2.d", "/etc/rc3.d", "/etc/rc4.d", "/etc/rc5.d", "/etc/rcS.d"}

// A linkWatch is the resource.Watcher of the links that enable or mask a service. One that is made or removed
// by hand emits no signal.
type linkWatch struct {
	files *watchers.Files
	// name is that of a unit or of an init script.
	name string
	live atomic.Pointer[[]*watchers.Subscription]
}

func watchLinks(files *watchers.Files, name string) *linkWatch {
	return &linkWatch{files: files, name: name}
}

func (w *linkWatch) Watch(wake func()) {
	var subscriptions []*watchers.Subscription
	subscribe := func(folder string, depth watchers.Depth, concerns func(path string) bool) {
		subscriptions = append(subscriptions, w.files.Subscribe(folder, depth, func(path string) {
			if path == folder || concerns(path) {
				wake()
			}
		}))
	}
	if watchers.HasSystemd() {
		subscribe(watchers.UnitFolder, watchers.Tree, w.concernsUnit)
		subscribe(watchers.RuntimeUnitFolder, watchers.Tree, w.concernsUnit)
	}
	for _, folder := range runlevelFolders {
		subscribe(folder, watchers.Entries, func(path string) bool { return strings.HasSuffix(path, scriptName(w.name)) })
	}
	w.live.Store(&subscriptions)
}

// concernsUnit takes any enabling link, since it may be an alias's, or an instance's of this template.
func (w *linkWatch) concernsUnit(path string) bool {
	file := filepath.Base(path)
	if file == w.name || file == watchers.TemplateOf(w.name) {
		return true
	}
	return strings.Contains(path, ".wants") || strings.Contains(path, ".requires") || strings.Contains(path, ".upholds")
}

// Mark implements resource.Marker.
func (w *linkWatch) Mark() {
	if live := w.live.Load(); live != nil {
		for _, subscription := range *live {
			subscription.Mark()
		}
	}
}

func (w *linkWatch) Unwatch() {
	if live := w.live.Swap(nil); live != nil {
		for _, subscription := range *live {
			subscription.Close()
		}
	}
}

// Watching gives the slowest of the folders.
func (w *linkWatch) Watching() []watchers.Sight {
	slowest := watchers.Sight{What: "the links that enable it"}
	if live := w.live.Load(); live != nil {
		for _, subscription := range *live {
			if sight := subscription.Sight(slowest.What); sight.Manner > slowest.Manner {
				slowest = sight
			}
		}
	}
	return []watchers.Sight{slowest}
}
