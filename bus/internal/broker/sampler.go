package broker

import (
	_ "unsafe" // go:linkname

	_ "github.com/nats-io/nats-server/v2/server/pse" // started before the init below
)

// Merely linking nats-server starts a timer that reads this file each second, for a CPU figure that
// taut never shows. It has no switch, but stops for good when the file cannot be read. Without this an
// idle daemon would never sleep.
//
//go:linkname sampledFile github.com/nats-io/nats-server/v2/server/pse.procStatFile
var sampledFile string

//go:norace
func init() { sampledFile = "" }
