// Package watchers turns outside events into "look again". It knows no resource types.
//
// A watcher that has events costs nothing while nothing happens. What gives no event, and whatever a
// broken watcher can no longer see, goes to the one Poller. A Sight says which of these is the case.
package watchers
