package bus

import (
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tautcm/taut/graph"
)

// A slowLink is a proxy before a site's broker that passes so many bytes a second in each direction.
type slowLink struct {
	address     string
	connections atomic.Int32
}

func (s *site) slowLink(rate int) *slowLink {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.Cleanup(func() { _ = listener.Close() })
	pump := func(from, to net.Conn) {
		defer to.Close()
		buffer := make([]byte, 4<<10)
		for {
			n, err := from.Read(buffer)
			if _, writeErr := to.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
	}
	proxy, broker := &slowLink{address: listener.Addr().String()}, s.options.Listen
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			proxy.connections.Add(1)
			if far, err := net.Dial("tcp", broker); err == nil {
				go pump(near, far)
				go pump(far, near)
			}
		}
	}()
	return proxy
}

func (l *slowLink) use(options *Options) { options.URLs = []string{l.address} }

// bulky exports one Host whose record is about so many bytes.
func bulky(title string, size int) *graph.Catalog {
	var noise strings.Builder
	for noise.Len() < size*8/5 { // each character has five random bits
		noise.WriteString(rand.Text())
	}
	c := catalog("production", "Host["+title+"]")
	c.Exports[0].Params = graph.Params{{Name: "comment", Value: graph.String(noise.String())}}
	return c
}

// The record takes longer than any wait for a silent broker.
const slowRate, slowRecord = 40 << 10, 560 << 10

func TestASlowLinkCarriesALargeRecordToACollector(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 15 s")
	}
	s := newSite(t)
	publish(t, s.join("web"), bulky("large", slowRecord))
	proxy := s.slowLink(slowRate)
	collector := s.join("lb", proxy.use)
	go hosts(t, collector)()
	// Its own writes are answered behind that record.
	time.Sleep(time.Second)
	collector.Publish(catalog("production", "File[/lb]"))
	check(t, collector.Flush(t.Context()))
	eventually(t, "large@web/production", hosts(t, collector))
	wantHealthy(t, collector)
	eventually(t, "1", func() string { return fmt.Sprint(proxy.connections.Load()) })
}

func TestASlowLinkCarriesALargeRecordFromAPublisher(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 15 s")
	}
	s := newSite(t)
	proxy := s.slowLink(slowRate)
	web := s.join("web", proxy.use)
	web.Publish(bulky("large", slowRecord))
	check(t, web.Flush(t.Context()))
	eventually(t, "large@web/production", hosts(t, s.join("lb")))
	wantHealthy(t, web)
	eventually(t, "1", func() string { return fmt.Sprint(proxy.connections.Load()) })
}
