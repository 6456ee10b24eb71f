package value

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// A URI is a parsed address. Its parts stay percent-encoded, as they were written.
type URI struct{ parts *Hash }

var (
	uriPartNames = []string{"scheme", "userinfo", "host", "port", "path", "query", "fragment", "opaque"}
	usualPorts   = map[Value]Int{
		String("http"): 80, String("https"): 443, String("ftp"): 21, String("ldap"): 389, String("ldaps"): 636,
		String("ws"): 80, String("wss"): 443,
	}
	uriPattern = regexp.MustCompile(strings.ReplaceAll(
		`^(?:([A-Za-z][-+.A-Za-z0-9]*):)?(?://(?:((?:PLAIN|:)*)@)?(\[[[:xdigit:]:.]+\]|(?:PLAIN)*)(?::(\d{0,18}))?)?`+
			`((?:PLAIN|[:@/])*)(?:\?([ -"$-~]*))?(?:#((?:PLAIN|[:@/?])*))?$`,
		"PLAIN", `[-\w.~!$&'()*+,;=]|%[[:xdigit:]]{2}`))
)

func (URI) Kind() string { return "URI" }

// ParseURI reads an address by the rules of RFC 3986.
func ParseURI(text string) (URI, error) {
	at := uriPattern.FindStringSubmatchIndex(text)
	if at == nil || at[6] >= 0 && at[11] > at[10] && text[at[10]] != '/' {
		return URI{}, errors.New("the text is not a valid URI; percent-encode spaces and other special characters")
	}
	parts := NewHash(len(uriPartNames))
	for i, name := range uriPartNames {
		if parts.Set(String(name), nil); 2*i+2 < len(at) && at[2*i+2] >= 0 {
			parts.Set(String(name), String(text[at[2*i+2]:at[2*i+3]]))
		}
	}
	scheme, path := strings.ToLower(ToString(parts.At("scheme"))), ToString(parts.At("path"))
	if scheme != "" {
		parts.Set(String("scheme"), String(scheme))
	}
	if scheme != "" && path != "" && path[0] != '/' {
		opaque, _, _ := strings.Cut(text[len(scheme)+1:], "#")
		parts = parts.Merge(HashFrom(String("opaque"), String(opaque), String("path"), nil, String("query"), nil))
	}
	if scheme == "ftp" && parts.At("path") != nil { // relative to the login directory, unless it starts with an encoded /
		path = strings.TrimPrefix(path, "/")
		if rest, isAbsolute := strings.CutPrefix(path, "%2F"); isAbsolute {
			path = "/" + rest
		}
		parts.Set(String("path"), String(path))
	}
	if parts.At("host") == String("") && scheme != "file" {
		parts.Set(String("host"), nil)
	}
	if port := ToString(parts.At("port")); port != "" {
		parts.Set(String("port"), Int(LeadingInteger(port)))
	} else if parts.Set(String("port"), nil); usualPorts[parts.At("scheme")] != 0 {
		parts.Set(String("port"), usualPorts[parts.At("scheme")])
	}
	return URI{parts}, nil
}

func (u URI) String() string {
	around := func(before, name, after string) string {
		if part := u.parts.At(name); part != nil && part != usualPorts[u.parts.At("scheme")] {
			return before + ToString(part) + after
		}
		return ""
	}
	authority := around("", "userinfo", "@") + around("", "host", "") + around(":", "port", "")
	if u.parts.At("host") != nil || u.parts.At("scheme") == String("file") {
		authority = "//" + authority
	}
	path := around("", "path", "")
	if u.parts.At("scheme") == String("ftp") && u.parts.At("opaque") == nil {
		if rest, isAbsolute := strings.CutPrefix(path, "/"); isAbsolute {
			path = "%2F" + rest
		}
		path = "/" + path
	}
	return around("", "scheme", ":") + around("", "opaque", "") + authority + path +
		around("?", "query", "") + around("#", "fragment", "")
}

// distinctiveParts are the parameters of the URI's type. As in Puppet, a port is a String there.
func (u URI) distinctiveParts() *Hash {
	parts := NewHash(len(uriPartNames))
	scheme := u.parts.At("scheme")
	for name, part := range u.parts.All() {
		text := ToString(part)
		isImplied := (scheme == String("http") || scheme == String("https")) && part == usualPorts[scheme]
		isBlank := text == "" && (name == String("host") || name == String("path"))
		if name == String("host") {
			text = strings.ToLower(text)
		}
		if part != nil && !isImplied && !isBlank {
			parts.Set(name, String(text))
		}
	}
	return parts
}

func uriTypeOf(patterns *Hash) *dataType {
	if patterns.Len() == 0 {
		return plainTypes[uriFamily]
	}
	return literalType(uriFamily, patterns)
}

// uriShape is a Struct in which every part of a URI is optional.
func uriShape(text, port Type) Type {
	parts := optionalKeys{}
	for _, name := range uriPartNames {
		parts[name] = text
	}
	parts["port"] = port
	return shapeOf(parts)
}

var (
	uriParts = uriShape(NonEmptyString, IntegerFrom(0))
	// presence is the types that ask only whether a part is there.
	presence        = Variant(UndefType, compose(typeFamily, plainTypes[notUndefFamily]), compose(typeFamily, UndefType))
	uriPartPatterns = uriShape(Variant(NonEmptyString, RegexpType, presence), Variant(IntegerFrom(0), presence))
)

// resolve is the + operator: it follows a relative address from u.
func (u URI) resolve(relative Value) (Value, error) {
	if kind := KindOf(relative); kind != "String" && kind != "URI" {
		return nil, inapplicable("+", u, relative)
	}
	base, err := url.Parse(u.String())
	if err == nil {
		base, err = base.Parse(ToString(relative))
	}
	if err != nil || !base.IsAbs() {
		return nil, errors.New("+ needs two valid URIs, at least one of them with a scheme")
	}
	return ParseURI(base.String())
}

func newURI(args Array) (Value, error) {
	if len(args) != 1 {
		return nil, errors.New("it takes one String, or one Hash of parts")
	}
	if NonEmptyString.IsInstance(args[0]) {
		return ParseURI(ToString(args[0]))
	}
	if problem := Mismatch(Variant(NonEmptyString, uriParts), args[0]); problem != "" {
		return nil, fmt.Errorf("the argument %s", problem)
	}
	parts, _ := args[0].(*Hash)
	return ParseURI(URI{parts}.String())
}

// uriPatterns reads the parameter of a URI type, as a hash to match the parts against.
func uriPatterns(keys Array) (Array, error) {
	if len(keys) > 1 {
		return nil, errors.New("it takes one String, or one Hash of patterns for the parts")
	}
	if text, ok := keys[0].(String); ok {
		u, err := ParseURI(string(text))
		if err == nil && !hasScheme.MatchString(string(text)) {
			err = errors.New("the address needs a scheme")
		}
		return uriTypeOf(u.distinctiveParts()).literals, err
	}
	if problem := Mismatch(Variant(NonEmptyString, uriPartPatterns), keys[0]); problem != "" {
		return nil, errors.New("its parameter " + problem)
	}
	return uriTypeOf(keys[0].(*Hash)).literals, nil
}
