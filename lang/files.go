package lang

import "github.com/tautcm/taut/lang/internal/source"

// Files give the same answer each time that they are asked the same thing, to however many compiles.
type Files = source.Reader

// A Record is what Files have been asked, and what they said.
type Record = source.Record

// A Snapshot is the code and data that Files have read, from which they can be compiled again.
type Snapshot = source.Snapshot

// NewFiles returns a view of the disk that has read nothing yet.
func (c *Compiler) NewFiles() *Files { return source.NewReader(c.cache) }

// KeptFiles returns a view in which code and data are a snapshot's, and facts are today's.
func (c *Compiler) KeptFiles(snapshot *Snapshot) (*Files, error) {
	return source.NewKeptReader(c.cache, snapshot)
}

// DecodeSnapshot reads what Snapshot.Encode gave. It keeps none of data, and calls stored to have it again.
func DecodeSnapshot(data []byte, stored func() ([]byte, error)) (*Snapshot, error) {
	return source.DecodeSnapshot(data, stored)
}
