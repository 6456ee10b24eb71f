package page

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/tautcm/taut/internal/testenv"

	"github.com/tautcm/taut/integration/internal/harness"
)

// A browser is one tab of headless Chromium, driven over its debugging pipe.
type browser struct {
	tb       testing.TB
	requests *os.File
	replies  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int
	// complaints are the page's exceptions, and what the browser refused or failed to load.
	complaints []string
}

func openBrowser(tb testing.TB, address string) *browser {
	testenv.Programs(tb, "chromium")
	theirIn, requests, errIn := os.Pipe()
	replies, theirOut, errOut := os.Pipe()
	profile, errProfile := os.MkdirTemp("", "chromium")
	if err := errors.Join(errIn, errOut, errProfile); err != nil {
		tb.Fatal(err)
	}
	chromium := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		chromium.Args = append(chromium.Args, "--no-sandbox")
	}
	chromium.ExtraFiles, chromium.SysProcAttr = []*os.File{theirIn, theirOut}, &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(chromium.Start(), theirIn.Close(), theirOut.Close()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL)
		_ = errors.Join(chromium.Wait(), requests.Close(), replies.Close(), os.RemoveAll(profile))
	})

	b := &browser{tb: tb, requests: requests, replies: replies, reader: bufio.NewReader(replies)}
	target := b.call("Target.createTarget", map[string]any{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", map[string]any{"targetId": target, "flatten": true}).SessionID
	b.call("Log.enable", nil)
	b.call("Runtime.enable", nil)
	b.call("Emulation.setDeviceMetricsOverride", map[string]any{"width": 1400, "height": 860, "deviceScaleFactor": 1, "mobile": false})
	b.call("Page.navigate", map[string]any{"url": address})
	return b
}

type browserResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
}

func (b *browser) call(method string, params map[string]any) browserResult {
	b.tb.Helper()
	b.lastID++
	request, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params,omitempty"`
		Session string         `json:"sessionId,omitempty"`
	}{b.lastID, method, params, b.session})
	_, writeErr := b.requests.Write(append(request, 0))
	err = errors.Join(err, writeErr, b.replies.SetReadDeadline(time.Now().Add(4*harness.Patience)))
	for err == nil {
		var text []byte
		if text, err = b.reader.ReadBytes(0); err != nil {
			break
		}
		var reply struct {
			ID     int
			Method string
			Result browserResult
		}
		if err = json.Unmarshal(text[:len(text)-1], &reply); reply.ID == b.lastID {
			return reply.Result
		}
		if reply.Method == "Log.entryAdded" || reply.Method == "Runtime.exceptionThrown" {
			b.complaints = append(b.complaints, string(text))
		}
	}
	b.tb.Fatalf("%s: %v", method, err)
	return browserResult{}
}

// evaluate returns the JSON of an expression's value.
func (b *browser) evaluate(expression string) string {
	b.tb.Helper()
	return string(b.call("Runtime.evaluate", map[string]any{"expression": expression, "returnByValue": true}).Result.Value)
}

func (b *browser) waitFor(condition string) {
	b.tb.Helper()
	testenv.Eventually(b.tb, condition, func() bool { return b.evaluate("Boolean("+condition+")") == "true" })
}
