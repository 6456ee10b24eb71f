package stdlib

import (
	"regexp"
	"strings"

	"github.com/tautcm/taut/lang/internal/call"
	"github.com/tautcm/taut/lang/internal/datafile"
	"github.com/tautcm/taut/lang/internal/value"
)

// A yamlWriter gives the very text that Ruby's emitter does, since a file that differs by a quote would
// be rewritten and restart its service. Whatever Ruby would fold or escape is declined.
type yamlWriter struct {
	out      []byte
	declined bool
}

const foldingColumn = 80

var toYAML = orRuby(call.Takes(collection).Runs(func(c *call.Call) (value.Value, error) {
	w := yamlWriter{out: []byte("---")}
	if w.node(c.Args[0], 0, false); w.declined {
		return nil, errDeclined
	}
	written := value.String(w.out) + "\n"
	if mayRepeatCollection(c.Args[0]) || contains(c.Args[0], isQuotedByVersion) {
		return unsure(written, nil)
	}
	return written, nil
}))

// mayRepeatCollection reports whether one array or hash may occur twice in v. Ruby writes an alias for the second.
func mayRepeatCollection(v value.Value) bool {
	seen := map[call.Identity]bool{}
	return contains(v, func(part value.Value) bool {
		if !collection.IsInstance(part) {
			return false
		}
		// The empty arrays that have no identity share the zero one, as any two of them may be one.
		identity, _ := call.IdentityOf(part)
		wasSeen := seen[identity]
		seen[identity] = true
		return wasSeen
	})
}

// isQuotedByVersion is true of the words that only some releases of Ruby's emitter put in quotes.
func isQuotedByVersion(v value.Value) bool { return v == value.String("y") || v == value.String("n") }

// node writes v behind "---", "key:" or "-". Only behind a dash does a collection start on the same line.
func (w *yamlWriter) node(v value.Value, indent int, behindDash bool) {
	startEntry := func(i int) {
		if i == 0 && behindDash {
			w.write(" ")
		} else {
			w.write("\n" + strings.Repeat(" ", indent))
		}
	}
	switch v := v.(type) {
	case value.Array:
		if len(v) == 0 {
			w.write(" []")
		}
		if !behindDash {
			indent = max(indent-2, 0) // a list lines up with its key
		}
		for i, item := range v {
			startEntry(i)
			w.write("-")
			w.node(item, indent+2, true)
		}
	case *value.Hash:
		if v.Len() == 0 {
			w.write(" {}")
		}
		for i, entry := range v.Entries() {
			startEntry(i)
			w.declined = w.declined || entry.Key == nil || len(text(entry.Key)) > foldingColumn
			w.scalar(entry.Key)
			w.write(":")
			w.node(entry.Value, indent+2, false)
		}
	case nil:
	default:
		if w.write(" "); str.IsInstance(v) && yamlBlock.MatchString(text(v)) {
			w.block(text(v), indent)
		} else {
			w.scalar(v)
		}
	}
}

func (w *yamlWriter) write(part string) { w.out = append(w.out, part...) }

var (
	yamlBlock      = regexp.MustCompile(`^[!-~](?:[ -~]*[!-~])?(?:\n+[ -~]*[!-~])+\n?$`)
	yamlPrintable  = regexp.MustCompile(`^[ -~]*$`)
	yamlOddStart   = regexp.MustCompile(`^\W[^"]*$`)
	yamlFalseOctal = regexp.MustCompile(`^0[0-7]*[89]`)
)

func (w *yamlWriter) block(lines string, indent int) {
	lines, endsInNewline := strings.CutSuffix(lines, "\n")
	if w.write("|"); !endsInNewline {
		w.write("-")
	}
	for line := range strings.SplitSeq(lines, "\n") {
		if w.write("\n"); line != "" {
			w.write(strings.Repeat(" ", indent) + line)
		}
	}
}

func (w *yamlWriter) scalar(v value.Value) {
	word := text(v)
	switch v.(type) {
	case value.Int, value.Bool:
	case value.Float:
		w.declined = w.declined || strings.ContainsAny(word, "NI")
	case value.String:
		w.declined = w.declined || !yamlPrintable.MatchString(word) || word == "<<" || strings.HasPrefix(word, `"`)
		word = yamlQuoted(word)
	default:
		w.declined = true
	}
	w.write(word)
	recent := w.out[max(0, len(w.out)-foldingColumn-1):]
	if len(recent) > foldingColumn && strings.Contains(word, " ") && !strings.Contains(string(recent), "\n") {
		w.declined = true
	}
}

func yamlQuoted(word string) string {
	if word == "y" || word == "n" || yamlOddStart.MatchString(word) {
		return jsonString(word)
	}
	if readBack, err := datafile.ParseYAML("", []byte("- "+word)); err == nil && !yamlFalseOctal.MatchString(word) &&
		value.Same(readBack, value.Array{value.String(word)}) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", "''") + "'"
}
