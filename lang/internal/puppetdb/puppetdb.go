// Package puppetdb answers puppetdb_query from the PuppetDB that puppetdb.conf names.
//
// PuppetDB cannot be watched, so its answers are treated as facts are: kept from one compile to the next,
// and asked for again when the caller drops them. A query that fails is an error, never an empty result.
package puppetdb

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/internal/puppethttp"
	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/source"
	"github.com/tautcm/taut/lang/internal/value"
)

// Answers holds what PuppetDB has said. The zero value holds nothing. It serves one compile at a time.
type Answers struct {
	// bodies stay as text, so that code which changes a result in place cannot change the next one.
	bodies map[question][]byte
}

// A question is a request's body, and the servers that it is for.
type question struct {
	servers string
	request string
}

// A querier is one compile's use of PuppetDB.
type querier struct {
	answers  *Answers
	files    *source.Reader
	node     puppethttp.Options
	confPath string
	// failures spares a compile of several passes from waiting for a dead server in each.
	failures map[question]error
}

// Supply returns what finds puppetdb_query for one compile. That finds nothing under any other name, or
// on a node with no puppetdb.conf.
func (a *Answers) Supply(files *source.Reader, node puppethttp.Options) func(name string) call.Function {
	confdir := node.Settings["confdir"]
	q := &querier{
		answers:  a,
		files:    files,
		node:     node,
		confPath: filepath.Join(confdir, "puppetdb.conf"),
		failures: map[question]error{},
	}
	return func(name string) call.Function {
		if name != "puppetdb_query" || confdir == "" || !files.IsFile(q.confPath) {
			return nil
		}
		return call.Takes(value.Any).Does(q.query)
	}
}

func (q *querier) query(c *call.Call) (value.Value, error) {
	conf, err := readConfig(q.files, q.confPath)
	if err != nil {
		return nil, err
	}
	request, err := encodeRequest(c)
	if err != nil {
		return nil, err
	}
	asked := question{servers: strings.Join(conf.servers, ","), request: string(request)}
	if err := q.failures[asked]; err != nil {
		return nil, err
	}
	body, known := q.answers.bodies[asked]
	if !known {
		if body, err = q.ask(c, conf, request); err != nil {
			q.failures[asked] = err
			return nil, err
		}
	}
	result, err := datafile.ParseJSON("PuppetDB's answer", body)
	if err != nil {
		return nil, err
	}
	if q.answers.bodies == nil {
		q.answers.bodies = map[question][]byte{}
	}
	q.answers.bodies[asked] = body
	return result, nil
}

// encodeRequest takes a query in PQL, or one in PuppetDB's language of nested arrays.
func encodeRequest(c *call.Call) ([]byte, error) {
	valid, err := c.ResolveType("Variant[String[1], Array[Data, 1]]")
	if err != nil {
		return nil, err
	}
	if _, err := c.Invoke("assert_type", value.Array{valid, c.Arg(0)}, nil); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"query": plain(c.Arg(0))})
}

// plain turns a value of the type Data into what encoding/json writes.
func plain(v value.Value) any {
	switch v := v.(type) {
	case value.Array:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	case *value.Hash:
		entries := map[string]any{}
		for key, item := range v.All() {
			entries[value.ToString(key)] = plain(item)
		}
		return entries
	}
	return v
}
