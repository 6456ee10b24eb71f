// Package page is the daemon's web page: the files in assets, and the three routes that they poll. The routes
// work out what there is to say, and the scripts only draw it.
//
// Anyone who can reach the port can read all of it. It therefore has titles, states and causes, but no values and
// no text of an error, since either may quote a file. The daemon's own types are never served: each thing that may
// be shown is copied into a type of this package, so what is added to them stays off the page until it is added here.
//
// Every route answers at once. A browser gives one host only six connections for all of its tabs, so a stream or
// a long wait in each would leave none for the rest.
package page

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tautcm/taut/engine/daemon/internal/status"
)

//go:embed assets
var embedded embed.FS

// Handler serves the page of the named node. It does nothing until someone looks, and stops when the context ends.
func Handler(ctx context.Context, name string, parts status.Parts) http.Handler {
	assets, _ := fs.Sub(embedded, "assets") // the folder is embedded, so it is there
	events := sync.OnceValue(func() *feed { return newFeed(parts.Reporter.Follow(ctx, eventsReplayed)) })
	others := &fleetWatch{reader: parts.Member.FleetReader()}

	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(assets))
	routes.HandleFunc("GET /api/overview", func(w http.ResponseWriter, r *http.Request) {
		reading := parts.Read()
		send(w, r, overviewOf(name, reading.Status(), reading.Snapshot, time.Now()))
	})
	routes.HandleFunc("GET /api/events", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, events().newestFirst())
	})
	routes.HandleFunc("GET /api/fleet", func(w http.ResponseWriter, r *http.Request) {
		if !parts.Member.HasBus() {
			send(w, r, nil)
			return
		}
		send(w, r, others.look(ctx))
	})
	return routes
}

// send answers with JSON, or says that the browser already has the same.
func send(w http.ResponseWriter, r *http.Request, answer any) {
	body, err := json.Marshal(answer)
	if err != nil {
		http.Error(w, "cannot encode the answer", http.StatusInternalServerError)
		return
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
	w.Header().Set("ETag", tag)
	// A proxy that compresses marks the tag as weak.
	if strings.TrimPrefix(r.Header.Get("If-None-Match"), "W/") == tag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // if this fails, the client has gone
}
