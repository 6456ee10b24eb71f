package entries

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

// The values of ensure. With neither, an entry is corrected if it exists and is not made if it does not.
const (
	Present = "present"
	Absent  = "absent"
)

// Ensure reads ensure, which is present by default only if one of the properties is set.
func Ensure(params graph.Params, properties ...string) (string, error) {
	fallback := ""
	for _, name := range properties {
		if params.Has(name) {
			fallback = Present
		}
	}
	return kit.Choice(params, "ensure", fallback, Present, Absent)
}

// Native leaves to Puppet a declaration that names another provider, or that gives a list of
// acceptable values for one of the attributes that usually hold one.
func Native(params graph.Params, provider string, scalars ...string) error {
	if chosen := params.Text("provider"); chosen != "" && chosen != provider {
		return kit.Unsupported("the provider %s", chosen)
	}
	for _, name := range scalars {
		if len(params.Texts(name)) > 1 {
			return kit.Unsupported("a list as %s", name)
		}
	}
	return nil
}

// Scalar reads an attribute that holds one value, alone or in a list.
func Scalar(params graph.Params, name string) string { return strings.Join(params.Texts(name), "") }

// Path reads an attribute that names a file.
func Path(params graph.Params, name, fallback string) (string, error) {
	path := Scalar(params, name)
	switch {
	case path == "" && fallback == "":
		return "", fmt.Errorf("%s is required", name)
	case path == "":
		return fallback, nil
	case !filepath.IsAbs(path):
		return "", fmt.Errorf("%s must be an absolute path, not %s", name, graph.Describe(params.Get(name)))
	}
	return filepath.Clean(path), nil
}

// Target reads the target attribute, which Puppet does not validate: a relative path starts from the
// working directory.
func Target(params graph.Params, fallback string) (string, error) {
	if len(params.Texts("target")) == 0 {
		return fallback, nil
	}
	path := Scalar(params, "target")
	if path == "" {
		return "", kit.FailAlone(errors.New("target is empty"))
	}
	return filepath.Abs(path)
}

// Created is the change that adds an entry.
func Created() []resource.Change {
	return []resource.Change{{Property: "ensure", From: Absent, To: Present}}
}

// Removed is the change that removes an entry.
func Removed() []resource.Change {
	return []resource.Change{{Property: "ensure", From: Present, To: Absent}}
}

// Purged is the change that removes an entry which nothing declares.
func Purged(typeName, name string) resource.Change {
	subject := graph.Ref{Type: typeName, Title: name}.String()
	return resource.Change{Subject: subject, Property: "ensure", From: Present, To: Absent, Kind: resource.Extra}
}

// Shown is a value for a Change, unless it is secret.
func Shown(value string, secret bool) string {
	if secret {
		return graph.Redacted
	}
	return value
}

// OneLine refuses a value that would break out of its line.
func OneLine(attribute, value string) error {
	if strings.ContainsAny(value, "\r\n\x00") {
		return fmt.Errorf("%s has a line break or a NUL in it, and must be one line of text", attribute)
	}
	return nil
}
