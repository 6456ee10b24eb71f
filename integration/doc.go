// Package integration tests and benchmarks the built binary against real systemd, NATS and Puppet.
package integration
