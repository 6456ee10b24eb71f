package broker

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tautcm/taut/bus/internal/record"
)

func TestARequestCannotNameAnotherAsker(t *testing.T) {
	t.Parallel()
	b := startPlain(t)
	own := b.instance.Load().conn
	requests := make(chan *nats.Msg, 1)
	if _, err := own.ChanSubscribe(consumePrefix+">", requests); err != nil || own.Flush() != nil {
		t.Fatal("cannot listen to the requests", err)
	}
	socket, err := net.Dial("tcp", b.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	if _, err := bufio.NewReader(socket).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	fmt.Fprint(socket, `CONNECT {"headers":true,"user":"web"}`+"\r\n")

	const forged = server.ClientInfoHdr + `: {"user":"ops"}`
	const refused = ""
	for header, want := range map[string]string{
		"NATS/1.0\r\n\r\n":                              "web",
		"NATS/1.0\r\n" + forged + "\r\n\r\n":            "web",
		"NATS/1.0\n" + forged + "\r\n\r\n":              refused,
		"NATS/1.0\n" + forged + "\n\n\r\n\r\n":          refused,
		"NATS/1.0\n" + forged + "\r\n":                  refused,
		"NATS/1.0\n" + strings.TrimSuffix(forged, `"}`): refused,
	} {
		fmt.Fprintf(socket, "HPUB %sCONSUMER.CREATE.TAUT.c.taut.a.b.c.d %d %[2]d\r\n%s\r\n", record.API, len(header), header)
		select {
		case request := <-requests:
			if who, _ := askerOf(request); who.name != want || who.isHost || who.isOwner {
				t.Errorf("with the header %q the asker is %+v, want %q", header, who, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("the request with the header %q did not arrive", header)
		}
	}
}
