package datafile

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/internal/memory"
)

// Ruby takes two things that the library refuses: a ? inside an unquoted item of [...] or {...}, as in
// a URL, and the escape \/. These characters, from a private-use plane, carry them past it.
const (
	questionMark = "\U000FFFF0"
	escapedSlash = "\U000FFFF1"
)

var refused = regexp.MustCompile(`\\[\\/]|[^\s\[{,]\?+`)

func parseTree(data []byte) (*yaml.Node, error) {
	var document yaml.Node
	err := decode(data, &document)
	if err == nil || isExhausted(err) || bytes.ContainsAny(data, questionMark+escapedSlash) {
		return &document, err
	}
	masked := refused.ReplaceAllFunc(data, func(match []byte) []byte {
		if string(match) == `\/` {
			return []byte(escapedSlash)
		}
		return bytes.ReplaceAll(match, []byte("?"), []byte(questionMark))
	})
	if err = decode(masked, &document); err == nil {
		unmask(&document)
	}
	return &document, err
}

func decode(data []byte, document *yaml.Node) error {
	if err := yaml.NewDecoder(memory.Reader{Reader: bytes.NewReader(data)}).Decode(document); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// isExhausted goes by the text, which is all that the library keeps of a reader's error.
func isExhausted(err error) bool { return strings.Contains(err.Error(), memory.ErrExhausted.Error()) }

func unmask(node *yaml.Node) {
	slash := `\/`
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		slash = "/"
	}
	node.Value = strings.ReplaceAll(strings.ReplaceAll(node.Value, questionMark, "?"), escapedSlash, slash)
	for _, child := range node.Content {
		unmask(child)
	}
}

var (
	libraryError = regexp.MustCompile(`(?s)\A(?:yaml: )?(?:line (\d+): )?(.*)`)
	parserFault  = regexp.MustCompile(`did not find expected (key|node content|'-'|','|<document)`)
)

func syntaxError(name string, data []byte, err error) error {
	parts := libraryError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := "not valid YAML: " + parts[2]
	switch {
	case isExhausted(err):
		message = strings.TrimPrefix(parts[2], "input error: ")
	case parserFault.MatchString(message):
		// For these the library counts lines from 0, and may give the start of the enclosing block.
		line++
		message += ", here or further down this block; check the indentation, brackets and quotes"
	case strings.Contains(message, "cannot start any token"):
		message += "; indent with spaces, not tabs, and quote a value that starts with %, @ or `"
	case strings.Contains(message, "mapping values are not allowed"):
		message += "; check the indentation, and quote a value that holds ': '"
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		message += "; save the file as UTF-8"
	case strings.Contains(message, "max depth"):
		message = tooDeep
	}
	if bytes.ContainsRune(data, '\u00a0') {
		message += "; the file has a no-break space (U+00A0), which YAML does not count as a space"
	}
	if !strings.Contains(message, "UTF-") && !strings.Contains(message, "unknown anchor") {
		line = max(line, 1)
	}
	return &Error{File: name, Line: line, Message: message}
}
