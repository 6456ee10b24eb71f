package concat

import (
	"context"
	"errors"
	"io"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tautcm/taut/providers/internal/sources"
)

const (
	// webPatience is how long a plan waits for the server of an unproven fragment's source.
	webPatience = 5 * time.Second
	// maxWebRequests bounds how many such servers are asked at once.
	maxWebRequests = 32
	// silenceMemory is how long a silent source is remembered once no plan asks about it.
	silenceMemory = time.Hour
)

// A webCheck finds out whether unproven fragments' sources can be had from the web. A plan waits only once
// for a source that gives no answer, or it would delay every other node's change. From then on the source is
// asked in the background, until it answers.
type webCheck struct {
	patience time.Duration
	// lifetime ends the requests in the background, of which slots bounds the number.
	lifetime context.Context
	end      context.CancelFunc
	slots    chan struct{}

	mu     sync.Mutex
	silent map[string]*silence
}

type silence struct {
	err          error
	lastWanted   time.Time
	isBeingAsked bool
}

func newWebCheck() *webCheck {
	lifetime, end := context.WithCancel(context.Background())
	return &webCheck{
		patience: webPatience,
		lifetime: lifetime,
		end:      end,
		slots:    make(chan struct{}, maxWebRequests),
		silent:   map[string]*silence{},
	}
}

// failures gives the error of each unproven fragment whose source is on the web, and cannot be had.
func (w *webCheck) failures(ctx context.Context, fragments []*fragment) map[*fragment]error {
	w.forgetUnwanted()
	errs := make([]error, len(fragments))
	var requests errgroup.Group
	requests.SetLimit(maxWebRequests)
	for i, f := range fragments {
		if f.unproven && f.sources.Fetches() {
			requests.Go(func() error {
				errs[i] = w.check(ctx, f.sources)
				return nil
			})
		}
	}
	_ = requests.Wait() // each error is its fragment's
	failed := map[*fragment]error{}
	for i, err := range errs {
		if err != nil {
			failed[fragments[i]] = err
		}
	}
	return failed
}

func (w *webCheck) check(ctx context.Context, list sources.List) error {
	if err := w.recall(list); err != nil {
		return err
	}
	isSilent, err := w.ask(ctx, list)
	if isSilent {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.silent[keyOf(list)] = &silence{err: err, lastWanted: time.Now()}
	}
	return err
}

func (w *webCheck) ask(ctx context.Context, list sources.List) (isSilent bool, err error) {
	patient, cancel := context.WithTimeout(ctx, w.patience)
	defer cancel()
	ranOutOfTime := func() bool { return ctx.Err() == nil && errors.Is(patient.Err(), context.DeadlineExceeded) }
	source, err := list.First(patient, true)
	if err != nil || source.URL == "" {
		return err != nil && ranOutOfTime(), err
	}
	// Content that is damaged or has no end would fail the file for every node. Content that is only slow would not.
	if err := copySource(patient, io.Discard, source); err != nil && !ranOutOfTime() {
		return false, err
	}
	return false, nil
}

// recall gives the error of a source that was silent when it was last asked, and has it asked again.
func (w *webCheck) recall(list sources.List) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	known := w.silent[keyOf(list)]
	if known == nil {
		return nil
	}
	known.lastWanted = time.Now()
	if !known.isBeingAsked {
		known.isBeingAsked = true
		go w.askAgain(list, known)
	}
	return known.err
}

func (w *webCheck) askAgain(list sources.List, known *silence) {
	w.slots <- struct{}{}
	isSilent, _ := w.ask(w.lifetime, list) // the next plan asks for itself, and gets any other error
	<-w.slots

	w.mu.Lock()
	defer w.mu.Unlock()
	known.isBeingAsked = false
	if !isSilent {
		delete(w.silent, keyOf(list))
	}
}

func (w *webCheck) forgetUnwanted() {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.silent, func(_ string, known *silence) bool { return time.Since(known.lastWanted) > silenceMemory })
}

func keyOf(list sources.List) string {
	var names []string
	for _, source := range list {
		names = append(names, source.Name)
	}
	return strings.Join(names, "\n")
}
