// Package watchers turns outside events into "look again": changes to files, and to systemd's units.
// It knows no resource types, and it costs nothing while nothing happens.
package watchers
