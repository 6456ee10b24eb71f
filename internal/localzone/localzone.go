// Package localzone gives the machine's time zone as it is now.
//
// Go reads the zone once, into time.Local, which cannot be replaced without a data race. A daemon outlives
// the zone that it started in, not least because its catalog sets one. So whatever shows local time, or
// decides by it, converts with In.
package localzone

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// File holds the machine's zone, unless the variable TZ names another.
	File = "/etc/localtime"
	// Grace is how long a missing File is taken for one that is being replaced. After that it means UTC.
	Grace = 2 * time.Second
)

var machine = zoneFile{path: File}

// Current costs one stat while the zone stays the same.
func Current() *time.Location {
	name, isSet := os.LookupEnv("TZ")
	if name = strings.TrimPrefix(name, ":"); isSet && name != File {
		return named(name)
	}
	return machine.current()
}

// In returns the same instant in the current zone.
func In(t time.Time) time.Time { return t.In(Current()) }

// Now is the time in the current zone.
func Now() time.Time { return In(time.Now()) }

// A zoneFile is read again whenever it has changed.
type zoneFile struct {
	path string

	mutex sync.Mutex
	// zone is nil until the file has been looked for, and read is nil unless zone came from it.
	zone *time.Location
	read os.FileInfo
}

func (f *zoneFile) current() *time.Location {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	info, err := os.Stat(f.path)
	switch {
	case err != nil && !f.isBeingReplaced():
		f.zone, f.read = time.UTC, nil
	case err == nil && !f.hasRead(info):
		// A file that is still being copied does not parse, and leaves the zone as it was.
		if zone, err := load(f.path); err == nil {
			f.zone, f.read = zone, info
		}
	}
	if f.zone == nil {
		f.zone = time.UTC
	}
	return f.zone
}

func (f *zoneFile) hasRead(info os.FileInfo) bool {
	return f.read != nil && os.SameFile(f.read, info) && f.read.ModTime().Equal(info.ModTime()) && f.read.Size() == info.Size()
}

func (f *zoneFile) isBeingReplaced() bool {
	directory, err := os.Stat(filepath.Dir(f.path))
	return err == nil && time.Since(directory.ModTime()).Abs() < Grace
}

func load(path string) (*time.Location, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return time.LoadLocationFromTZData("Local", data)
}

// byName holds the zone for each value that TZ has had.
var byName sync.Map

// named reads a value of TZ as the C library does: a path, a name in the database, or else a rule.
func named(name string) *time.Location {
	if known, isKnown := byName.Load(name); isKnown {
		return known.(*time.Location)
	}
	find := time.LoadLocation
	if filepath.IsAbs(name) {
		find = load
	}
	zone, err := find(name)
	if err != nil {
		zone = fromRule(name)
	}
	byName.Store(name, zone)
	return zone
}

// fromRule reads a rule such as CET-1CEST,M3.5.0,M10.5.0/3. Go parses those only at the end of a zone
// file, so this makes one that has nothing else but UTC, which is what a bad rule then means.
func fromRule(rule string) *time.Location {
	var file bytes.Buffer
	// A file of version 2 has its tables twice.
	for range 2 {
		file.WriteString("TZif2")
		file.Write(make([]byte, 15))
		// The counts are of indicators (two kinds), leap seconds, transitions, types and bytes of names.
		_ = binary.Write(&file, binary.BigEndian, []uint32{0, 0, 0, 0, 1, 4}) // a buffer cannot fail
		file.Write(make([]byte, 6))
		file.WriteString("UTC\x00")
	}
	file.WriteString("\n" + rule + "\n")
	zone, err := time.LoadLocationFromTZData("Local", file.Bytes())
	if err != nil {
		return time.UTC
	}
	return zone
}
