package cluster

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tautcm/taut/integration/internal/harness"
	"github.com/tautcm/taut/internal/safefile"
	"github.com/tautcm/taut/internal/testenv"
)

// bareAddress, in the environment, makes the test binary a plain NATS server. The peer needs one of its
// own, since taut's broker checks and stamps each write.
const bareAddress = "TEST_BARE_NATS"

func serveBare(address string) error {
	host, portText, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	bare, err := server.NewServer(&server.Options{Host: host, Port: port, JetStream: true, StoreDir: ".", SyncAlways: true})
	if err != nil {
		return err
	}
	bare.Start()
	bare.WaitForShutdown()
	return nil
}

// bareDelivery returns a function that has a plain server sync and deliver one message, and then syncs it to a file.
func bareDelivery(f *harness.Fleet) func(content string) {
	const subject = "bare"
	address := harness.UnusedAddress(f)
	self, err := os.Executable()
	if err != nil {
		f.Fatal(err)
	}
	command := exec.Command(self)
	command.Dir, command.Env = f.TempDir(), append(os.Environ(), bareAddress+"="+address)
	harness.Start(f, "", command)
	var conns [2]*nats.Conn
	for i := range conns {
		testenv.Eventually(f, "the plain server to listen", func() bool {
			conns[i], err = nats.Connect(address)
			return err == nil
		})
		f.Cleanup(conns[i].Close)
	}
	js, _ := jetstream.New(conns[0])
	stream, err := js.CreateStream(f.Context(), jetstream.StreamConfig{Name: "BARE", Subjects: []string{subject}, MaxMsgsPerSubject: 1})
	if err != nil {
		f.Fatal(err)
	}
	consumer, err := stream.CreateConsumer(f.Context(), jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true})
	if err != nil {
		f.Fatal(err)
	}
	messages, err := consumer.Messages()
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(messages.Stop)
	return func(content string) {
		sent := conns[1].Publish(subject, []byte(content))
		message, err := messages.Next(jetstream.NextMaxWait(harness.Patience))
		if err = errors.Join(sent, err); err == nil {
			err = safefile.Replace(f.Path("bare"), message.Data(), safefile.Options{})
		}
		if err != nil {
			f.Fatal(err)
		}
	}
}
