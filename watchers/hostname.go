package watchers

import "os"

// SubscribeHostname calls changed when the kernel's host name has changed. Subscribe first, then read.
// Any goroutine may call changed, which must not block.
func SubscribeHostname(poller *Poller, changed func()) *KernelSubscription {
	return subscribeHostname("/proc/sys/kernel/hostname", poller, changed)
}

func subscribeHostname(path string, poller *Poller, changed func()) *KernelSubscription {
	s := &KernelSubscription{what: "the host name", poller: poller, changed: changed}
	notices, err := os.Open(path)
	known, _ := os.Hostname()
	s.start(notices, err, func(notices *os.File) error {
		events, err := notices.SyscallConn()
		if err != nil {
			return err
		}
		// The file becomes readable anew whenever any container on the machine sets its own name, too.
		return events.Read(func(uintptr) (done bool) {
			if name, _ := os.Hostname(); name != known {
				known = name
				changed()
			}
			return false
		})
	})
	return s
}
