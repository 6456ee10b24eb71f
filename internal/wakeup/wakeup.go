// Package wakeup tells a goroutine to look again. The channel has room for one and carries no data, so any
// number of wakeups that come before the receiver has looked count as one.
package wakeup

// Send never blocks.
func Send(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
