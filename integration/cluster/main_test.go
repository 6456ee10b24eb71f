// Package cluster tests exported resources between real daemons and brokers, through outages and bad exports.
package cluster

import (
	"log"
	"os"
	"testing"

	"github.com/tautcm/taut/integration/internal/harness"
)

func TestMain(m *testing.M) {
	if address := os.Getenv(bareAddress); address != "" {
		log.Fatal(serveBare(address))
	}
	harness.Main(m)
}
