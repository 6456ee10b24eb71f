package rubyproc

import (
	"crypto/sha256"
	"os"

	"github.com/tautcm/taut/internal/localzone"
)

// readOnce are the files that Ruby, its C library or Facter reads once in the life of a process.
var readOnce = []string{localzone.File, "/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/os-release"}

// A HostState stands for what a Ruby process learns of the machine and never asks again. A process that
// started under another state would give answers that a fresh Puppet does not.
type HostState [sha256.Size]byte

// ReadHostState reads a few small files.
func ReadHostState() HostState {
	sum := sha256.New()
	hostname, _ := os.Hostname() // a failure is a state too
	sum.Write([]byte(hostname))
	for _, path := range readOnce {
		content, _ := os.ReadFile(path)
		sum.Write([]byte(path))
		sum.Write(content)
	}
	return HostState(sum.Sum(nil))
}
