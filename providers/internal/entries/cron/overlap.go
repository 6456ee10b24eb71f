package cron

import (
	"io"
	"os"
	"slices"
	"time"
)

// crontab(1) has no lock, and installs a table over whatever has been installed since it was listed. So the
// spool file is sampled while it runs, and a table that it overwrote is put back.

const samplingPause = 100 * time.Microsecond

// A sampler collects the texts that a spool file has, in order. It sees nothing unless it is root.
type sampler struct {
	path       string
	texts      []string
	latest     os.FileInfo
	stop, done chan struct{}
}

func startSampling(path string) *sampler {
	s := &sampler{path: path, stop: make(chan struct{}), done: make(chan struct{})}
	if s.sample(); s.texts == nil {
		s.texts = []string{""}
	}
	go func() {
		defer close(s.done)
		for {
			select {
			case <-s.stop:
				s.sample()
				return
			case <-time.After(samplingPause):
				s.sample()
			}
		}
	}()
	return s
}

func (s *sampler) sample() {
	file, err := os.Open(s.path)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || s.latest != nil && os.SameFile(info, s.latest) && info.ModTime().Equal(s.latest.ModTime()) {
		return
	}
	if data, err := io.ReadAll(file); err == nil {
		s.latest, s.texts = info, append(s.texts, ownHeader.ReplaceAllString(string(data), ""))
	}
}

// finish ends the sampling, and returns the texts that were seen.
func (s *sampler) finish() []string {
	close(s.stop)
	<-s.done
	return slices.Compact(s.texts)
}

// overwritten finds the table of someone else's that was installed just before ours, if ours is still there.
func overwritten(seen []string, old, ours string) (theirs string, found bool) {
	// The first was there before the table was listed, so ours was made from it.
	if last := len(seen) - 1; last >= 2 && seen[last] == ours && seen[last-1] != old {
		return seen[last-1], true
	}
	return "", false
}
