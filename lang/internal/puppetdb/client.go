package puppetdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/lang/internal/call"
)

const (
	queryPath     = "/pdb/query/v4"
	largestAnswer = 64 << 20
	// longestComplaint is how much of a server's error is shown.
	longestComplaint = 1000
)

// A refusal is a failure that every server would repeat.
type refusal struct{ error }

// ask returns the answer of the first server that is in working order.
func (q *querier) ask(c *call.Call, conf config, request []byte) ([]byte, error) {
	transport, err := puppethttp.New(q.node).ServiceTransport(conf.sendCertificate)
	if err != nil {
		return nil, err
	}
	client := &http.Client{
		Transport: transport,
		Timeout:   conf.timeout,
		// A redirect could lead to a server that puppetdb.conf does not name, or off TLS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var failures []error
	for _, server := range conf.servers {
		body, err := post(c.Ctx(), client, server+queryPath, request)
		if err == nil {
			for _, failure := range failures {
				c.Log(call.Warning, failure.Error())
			}
			return body, nil
		}
		failures = append(failures, fmt.Errorf("the PuppetDB at %s: %w", server, err))
		if _, final := errors.AsType[refusal](err); final {
			break
		}
	}
	return nil, errors.Join(failures...)
}

func post(ctx context.Context, client *http.Client, address string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json; charset=UTF-8")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		complaint, _ := io.ReadAll(io.LimitReader(response.Body, longestComplaint))
		err := fmt.Errorf("%s: %q", response.Status, strings.TrimSpace(string(complaint)))
		if response.StatusCode == http.StatusBadRequest {
			return nil, refusal{err}
		}
		return nil, err
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, largestAnswer+1))
	if len(answer) > largestAnswer {
		return nil, refusal{errors.New("the answer is over the limit of 64 MB; ask for fewer fields or rows")}
	}
	return answer, err
}
