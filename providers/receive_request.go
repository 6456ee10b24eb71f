package providers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/internal/rubyproc"
)

var errLineTooLong = fmt.Errorf("the request is longer than the limit of %d MB", rubyproc.MaxLine>>20)

// readLine returns the next line, trimmed. It reads past one that is too long without keeping it.
func readLine(in *bufio.Reader) ([]byte, error) {
	var line []byte
	for size := 0; ; {
		part, err := in.ReadSlice('\n')
		if size += len(bytes.TrimSuffix(part, []byte("\n"))); size <= rubyproc.MaxLine {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case size > rubyproc.MaxLine:
			return nil, errLineTooLong
		default:
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), nil
		}
	}
}

var (
	typeName  = regexp.MustCompile(`^(::)?[A-Za-z]\w*(::[A-Za-z]\w*)*$`)
	errBadAsk = errors.New(`a request is TYPE TITLE YAML, or {"type": TYPE, "title": TITLE, "params": ...}`)
)

// parseRequest never quotes the request in an error, since it may hold a secret.
func parseRequest(line []byte, parseYAML func([]byte) (graph.Value, error)) (*graph.Resource, error) {
	kind, title, params, err := splitRequest(line)
	if err != nil {
		return nil, err
	}
	if !typeName.MatchString(kind) || title == "" {
		return nil, errBadAsk
	}
	declaration := &graph.Resource{Ref: graph.NewRef(kind, title)}
	if text, isYAML := params.(graph.String); isYAML {
		if params, err = parseYAML([]byte(text)); err != nil {
			return nil, declaration.Errorf("the parameters are not valid YAML: %w", err)
		}
	}
	mapping, isMapping := params.(graph.Hash)
	if !isMapping && params != nil {
		return nil, declaration.Errorf("the parameters must be a mapping, such as { ensure: present }")
	}
	for _, entry := range mapping {
		if entry.Value != nil {
			declaration.Params = append(declaration.Params, graph.Param{Name: graph.Text(entry.Key), Value: entry.Value})
		}
	}
	return declaration, nil
}

func splitRequest(line []byte) (kind, title string, params graph.Value, err error) {
	if line[0] != '{' {
		first, rest := cutWord(line)
		second, rest := cutWord(rest)
		if bytes.HasPrefix(second, []byte("{")) && bytes.HasSuffix(line, []byte("}")) && !bytes.HasPrefix(rest, []byte("{")) {
			return "", "", nil, errBadAsk // The title was left out.
		}
		return string(first), string(second), graph.String(rest), nil
	}
	var request struct {
		Type, Title string
		Params      json.RawMessage
	}
	err = json.Unmarshal(line, &request)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return "", "", nil, errBadAsk
	}
	if err == nil && request.Params != nil {
		params, err = graph.ParseValue(request.Params)
	}
	if err != nil {
		return "", "", nil, fmt.Errorf("the request is not valid JSON: %w", err)
	}
	return request.Type, request.Title, params, nil
}

func cutWord(text []byte) (word, rest []byte) {
	end := bytes.IndexAny(text, " \t")
	if end < 0 {
		return text, nil
	}
	return text[:end], bytes.TrimLeft(text[end:], " \t")
}
