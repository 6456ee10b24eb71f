// Package authorizedkey provides the ssh_authorized_key type, and the purging behind a user's purge_ssh_keys.
package authorizedkey

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tautcm/taut/graph"
	"github.com/tautcm/taut/providers/internal/entries"
	"github.com/tautcm/taut/providers/internal/entries/sshkey"
	"github.com/tautcm/taut/providers/internal/kit"
	"github.com/tautcm/taut/providers/resource"
)

const (
	typeName    = "Ssh_authorized_key"
	accountFile = "/etc/passwd"
)

type provider struct{ kind *entries.Kind[*entries.Table] }

// New returns the provider.
func New(settings kit.Settings) kit.Provider { return provider{newKind(settings)} }

func newKind(settings kit.Settings) *entries.Kind[*entries.Table] {
	return &entries.Kind[*entries.Table]{Name: "ssh_authorized_key", Parse: layout.ParseTable, Settings: settings, CountsAttempts: true}
}

func (p provider) Prepare(ctx context.Context, site *kit.Site, declarations []*graph.Resource) []kit.Prepared {
	filesOf := map[string][]entries.Store{}
	for _, declaration := range declarations {
		if file, err := readKeyFile(declaration.Params); err == nil && !slices.Contains(filesOf[file.user], entries.Store(file)) {
			filesOf[file.user] = append(filesOf[file.user], file)
		}
	}
	return kit.Each(func(site *kit.Site, declaration *graph.Resource) (resource.Unit, error) {
		record, err := readRecord(declaration)
		if err != nil {
			return resource.Unit{}, err
		}
		file, err := readKeyFile(declaration.Params)
		if err != nil {
			return resource.Unit{}, err
		}
		record.Target, record.Elsewhere = file, filesOf[file.user]
		return resource.Unit{
			Resource:  p.kind.Resource(record.Edit, file.watched).Declared(site, declaration),
			Traits:    resource.Traits{Group: p.kind.Name, Passive: true, Path: file.path},
			Context:   fmt.Sprint(record.Elsewhere),
			Edits:     file.located,
			Automatic: site.Requires(declaration, "User", file.user),
		}, nil
	}).Prepare(ctx, site, declarations)
}

var option = regexp.MustCompile(`(?m)^[-\w]+(=".*")?$`)

func readRecord(declaration *graph.Resource) (record *entries.Record, err error) {
	params, name := declaration.Params, strings.TrimSpace(declaration.Name())
	if err := entries.Native(params, "parsed", "type", "key", "user", "target"); err != nil {
		return nil, err
	}
	record = &entries.Record{Key: name, Params: params, Want: map[string]string{"name": name}}
	if record.Ensure, err = entries.Ensure(params, "type", "key", "user", "target", "options"); err != nil {
		return nil, err
	}
	if keyType := entries.Scalar(params, "type"); isCertificateType(keyType) {
		record.Want["type"] = keyType
	} else if params.Has("type") {
		if record.Want["type"], err = sshkey.Type(keyType); err != nil {
			return nil, err
		}
	}
	if params.Has("key") {
		if record.Want["key"] = entries.Scalar(params, "key"); strings.ContainsAny(record.Want["key"], " \t\r\n\f\v") {
			return nil, errors.New("key must be the base64 text alone, with no white space; the type and comment are given apart")
		}
	}
	if key, managed := record.Want["key"]; managed && (key == "" || strings.Contains(key, `"`)) {
		if err := kit.RefuseIfCollected(declaration, errors.New("key must be base64 text")); err != nil {
			return nil, err
		}
	}
	record.Want["options"], err = readOptions(declaration)
	return record, err
}

var errOptions = errors.New(`options takes a list, each element of the form name or name="value"`)

func readOptions(declaration *graph.Resource) (string, error) {
	options := declaration.Params.Texts("options")
	for i, text := range options {
		if !option.MatchString(text) {
			return "", errOptions
		}
		// White space outside the quotes ends the options, and could start another key.
		if word, rest := cutWord(text + " ."); word != text || rest != "." {
			if err := kit.RefuseIfCollected(declaration, errOptions); err != nil {
				return "", err
			}
		}
		options[i] = kit.Line(text)
	}
	joined := strings.Join(options, ",")
	if strings.Contains(joined, "\n") {
		return "", kit.FailAlone(errors.New("options has a line break in it, which would leave the key without its restrictions"))
	}
	return joined, nil
}

func readKeyFile(params graph.Params) (file keyFile, err error) {
	file.user = entries.Scalar(params, "user")
	if file.asUser, err = kit.YesOrNo(params, "drop_privileges", true); err != nil {
		return file, err
	}
	switch {
	case params.Has("target"):
		file.path, err = entries.Target(params, "")
	case !params.Has("user"):
		err = errors.New("user or target is required")
	case file.user == "":
		err = kit.FailAlone(errors.New("user is empty"))
	}
	return file, err
}
