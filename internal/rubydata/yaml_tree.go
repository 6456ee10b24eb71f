package rubydata

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/tautcm/taut/internal/memory"
)

// Ruby takes two things that the library refuses: a ? inside an unquoted item of [...] or {...}, as in
// a URL, and the escape \/. These characters, from a private-use plane, carry them past it.
const (
	questionMark = "\U000FFFF0"
	escapedSlash = "\U000FFFF1"
)

var (
	escapedSlashes     = strings.NewReplacer(`\\`, `\\`, `\/`, escapedSlash)
	innerQuestionMarks = regexp.MustCompile(`([^\s\[{,]|[^\s\[{,:?-][ \t]+)\?+`)
	// Ruby takes this directive, which the library refuses, and still reads the document as YAML 1.1.
	version12 = regexp.MustCompile(`\A(?:(?:%TAG.*|[ \t]*(?:#.*)?)\r?\n)*%YAML[ \t]+1\.2\b`)
	// The library takes the escape \', which Ruby refuses. This makes it one that both refuse.
	spoilQuoteEscapes = strings.NewReplacer(`\\`, `\\`, `\'`, `\q'`)
)

// parseTree parses the first document, and makes up for where the library differs from Ruby's.
func parseTree(data []byte) (*yaml.Node, error) {
	data = firstDocument(data)
	if end := len(version12.Find(data)); end > 0 {
		data = bytes.Clone(data)
		data[end-1] = '1'
	}
	if bytes.Contains(data, []byte(`\'`)) {
		_, err := parseMasked([]byte(spoilQuoteEscapes.Replace(string(data))))
		if err != nil && strings.Contains(err.Error(), "unknown escape") {
			return nil, err
		}
	}
	return parseMasked(data)
}

// firstDocument drops the rest, which Ruby never reads, so that no fault there is reported.
func firstDocument(data []byte) []byte {
	end, begun := 0, false
	for line := range bytes.Lines(data) {
		if begun && isDocumentMarker(line) {
			break
		}
		if !begun {
			content := bytes.TrimSpace(line)
			begun = len(content) > 0 && content[0] != '#' && content[0] != '%'
		}
		end += len(line)
	}
	return data[:end]
}

func isDocumentMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || strings.IndexByte(" \t\r\n", line[3]) >= 0
}

func parseMasked(data []byte) (*yaml.Node, error) {
	var document yaml.Node
	err := decode(data, &document)
	if err == nil || isExhausted(err) || bytes.ContainsAny(data, questionMark+escapedSlash) {
		return &document, err
	}
	masked := escapedSlashes.Replace(string(data))
	masked = innerQuestionMarks.ReplaceAllStringFunc(masked, func(match string) string {
		return strings.ReplaceAll(match, "?", questionMark)
	})
	if err = decode([]byte(masked), &document); err == nil {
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

func isUnprintable(r rune) bool {
	return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r\u0085", r) || r == 0xfffe || r == 0xffff
}

func syntaxError(data []byte, err error) error {
	if strings.Contains(err.Error(), "control characters") {
		// The library gives no position for these.
		line, column := locate(data, max(bytes.IndexFunc(data, isUnprintable), 0))
		return &Error{line, column, "not valid YAML: there is a control character here; delete it, or save the file as UTF-8"}
	}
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
	case strings.Contains(message, "max depth"):
		message = tooDeep
	}
	if bytes.ContainsRune(data, '\u00a0') {
		message += "; the file has a no-break space (U+00A0), which YAML does not count as a space"
	}
	if !strings.Contains(message, "unknown anchor") {
		line = max(line, 1)
	}
	return &Error{Line: line, Message: message}
}
