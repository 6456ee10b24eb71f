package broker

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/tautcm/taut/bus/internal/record"
	"github.com/tautcm/taut/internal/testenv"
)

const backlog = 80 << 20

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stalledClient starts a broker that has more queued for a client than nats-server allows by default.
func stalledClient(t *testing.T) (*Broker, io.Reader) {
	b, err := Start(Config{Listen: "127.0.0.1:0", StoreDir: t.TempDir(), Log: zap.NewNop()})
	check(t, err)
	<-b.Ready()
	socket, err := net.Dial("tcp", b.Address())
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	fmt.Fprintf(socket, "CONNECT {\"verbose\": false}\r\nSUB %s 1\r\nPING\r\n", record.NoticeSubject)
	client := bufio.NewReader(socket)
	for line := ""; line != "PONG\r\n"; {
		line, err = client.ReadString('\n')
		check(t, err)
	}

	sender, err := nats.Connect(b.Address())
	check(t, err)
	defer sender.Close()
	for range backlog / (4 << 20) {
		check(t, sender.Publish(record.NoticeSubject, make([]byte, 4<<20)))
	}
	check(t, sender.FlushTimeout(time.Minute))
	return b, client
}

func TestASlowClientIsNotCutOff(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	b, client := stalledClient(t)
	defer b.Close()
	time.Sleep(server.DEFAULT_FLUSH_DEADLINE + time.Second)
	_, err := io.CopyN(io.Discard, client, backlog)
	check(t, err)
}

func TestAFrozenClientDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	b, _ := stalledClient(t)
	stopped := make(chan struct{})
	go func() {
		b.Close()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(clientWriteDeadline / 10):
		t.Fatal("the broker is still waiting for the client")
	}
	listener, err := net.Listen("tcp", b.Address())
	check(t, err)
	listener.Close()
}
