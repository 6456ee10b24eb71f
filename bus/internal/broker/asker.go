package broker

import (
	"encoding/json"
	"errors"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

var errUnknownAsker = errors.New("this request must have no headers")

// An asker is the client that has sent a request.
type asker struct {
	// name is the one on its certificate, or that of the daemon in which the broker runs. In plain text it
	// is the client's own word.
	name string
	// isHost marks that daemon, and isOwner a command that has come through its control socket.
	isHost, isOwner bool
	// member is the name of the server to which it is connected, and connection is its id there.
	member     string
	connection uint64
}

// askerOf reads the header that the server adds to a request as it crosses an import with "share".
//
// A client can write a header of that name too, and hide the server's behind an empty line. So the header
// counts only if it is all that the request has, to the byte.
func askerOf(request *nats.Msg) (asker, error) {
	value := request.Header.Get(server.ClientInfoHdr)
	header := "NATS/1.0\r\n" + server.ClientInfoHdr + ": " + value + "\r\n\r\n"
	if request.Size() != len(request.Subject)+len(request.Reply)+len(header)+len(request.Data) {
		return asker{}, errUnknownAsker
	}
	var client server.ClientInfo
	if json.Unmarshal([]byte(value), &client) != nil {
		return asker{}, errUnknownAsker
	}
	inProcess := client.Host == ""
	isOwner := inProcess && client.Name == OwnerClient
	return asker{name: client.User, isHost: inProcess && !isOwner, isOwner: isOwner, member: client.Server, connection: client.ID}, nil
}
