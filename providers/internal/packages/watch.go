package packages

import (
	"context"
	"strings"

	"github.com/tautcm/taut/watchers"
)

const listsPath = "/var/lib/apt/lists"

type subscriptions []*watchers.Subscription

// origin is where a package that is to be the latest learns of a newer version.
func (k *pkg) origin() (path string, depth watchers.Depth) {
	switch {
	case k.ensure != latest:
		return "", watchers.Itself
	case k.viaDpkg:
		return k.source, watchers.Itself
	}
	return listsPath, watchers.Entries
}

func (k *pkg) Watch(wake func()) {
	p := k.provider
	p.watched.Store(k, wake)
	live := subscriptions{p.settings.Files.Subscribe(statusPath, watchers.Itself, func(string) { p.reviewSoon() })}
	if origin, depth := k.origin(); origin != "" {
		live = append(live, p.settings.Files.Subscribe(origin, depth, func(path string) {
			// apt touches its other entries there on every run, ours included.
			if name, inLists := strings.CutPrefix(path, listsPath+"/"); !inLists || strings.Contains(name, "Packages") {
				k.listsChanged.Store(true)
				wake()
			}
		}))
	}
	k.watch.Store(&live)
}

func (k *pkg) Unwatch() {
	k.provider.watched.Delete(k)
	if live := k.watch.Swap(nil); live != nil {
		for _, subscription := range *live {
			subscription.Close()
		}
	}
}

// Mark implements resource.Marker.
func (k *pkg) Mark() {
	if live := k.watch.Load(); live != nil {
		for _, subscription := range *live {
			subscription.Mark()
		}
	}
}

func (k *pkg) Watching() []watchers.Sight {
	live := k.watch.Load()
	if live == nil {
		return nil
	}
	origin, _ := k.origin()
	if k.sensitive {
		origin = "its source"
	}
	names := []string{"dpkg's database", origin}
	var sights []watchers.Sight
	for i, subscription := range *live {
		sights = append(sights, subscription.Sight(names[i]))
	}
	if k.ensure == latest && !k.viaDpkg {
		sights = append(sights, watchers.Sight{What: "apt's pins", Manner: watchers.EachRunInterval})
	}
	return sights
}

// reviewSoon reads the database once for all who watch it, and wakes only those whose record has changed.
func (p *provider) reviewSoon() {
	if p.reviewDue.Swap(true) {
		return
	}
	go func() {
		_ = p.turn.Acquire(context.Background(), 1) // Only a context that ends makes it fail.
		defer p.turn.Release(1)
		p.reviewDue.Store(false)
		db, err := readDatabase()
		for key, value := range p.watched.Range {
			k, _ := key.(*pkg)
			if wake, ok := value.(func()); ok && (err != nil || k.lookUp(db) != k.seen) {
				wake()
			}
		}
	}()
}
