package cluster

import (
	"errors"
	"net"
	"path/filepath"

	"github.com/tautcm/taut/engine/api"
)

// Access is how the node reaches the bus, for commands that are to do the same.
func (m *Member) Access() (api.BusAccess, error) {
	options := m.config.Bus
	if options == nil {
		return api.BusAccess{}, nil
	}
	access := api.BusAccess{URLs: options.URLs, Certname: options.Certname, Insecure: options.Insecure}
	if len(options.URLs) == 0 {
		access.URLs, access.OwnBroker = []string{m.brokerURL()}, true
	}
	var err error
	if options.SSLDir != "" {
		access.SSLDir, err = filepath.Abs(options.SSLDir) // the command has another working directory
	}
	return access, err
}

// brokerURL is where another identity on this machine reaches the broker inside this process.
func (m *Member) brokerURL() string {
	// The broker has started, so both are addresses. Only the second has the port that was picked for a 0.
	host, _, _ := net.SplitHostPort(m.config.Broker.Listen)
	_, port, _ := net.SplitHostPort(m.broker.Address())
	listensEverywhere := host == "" || net.ParseIP(host).IsUnspecified()
	switch {
	case listensEverywhere && m.config.Broker.SSLDir != "":
		host = m.config.Broker.Certname // the one name that its certificate surely has
	case listensEverywhere:
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port)
}

// DialBroker connects to the broker inside this process.
func (m *Member) DialBroker() (net.Conn, error) {
	if m.broker == nil {
		return nil, errors.New("this daemon runs no broker")
	}
	return m.broker.Dial()
}
