package hiera

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tautcm/taut/lang/internal/value"
)

// askClass calls a backend that is written as a Hiera 3 class. Such a class walks the hierarchy by itself,
// and does its own interpolating and merging.
func (s search) askClass(l *level, places []location, k key, how strategy) (value.Value, bool, error) {
	if s.BackendClass == nil {
		return nil, false, errors.New("a Hiera 3 backend cannot be used here")
	}
	request, err := s.classRequest(l, k, how)
	if err != nil {
		return nil, false, err
	}
	for _, at := range places {
		if !at.missing && at.target != "" && l.locator != byURI {
			s.noteInput(l, at)
		}
	}
	b, _, err := s.backend(l, location{})
	if err != nil {
		return nil, false, err
	}
	v, found, err := s.withContext(l, b, func(context *LookupContext) (value.Value, error) {
		return s.BackendClass(s.ctx, request, context)
	})
	if err == nil && found {
		err = checkValue(v)
	}
	if err != nil {
		return nil, false, fmt.Errorf("the Hiera 3 backend '%s': %w", l.function, err)
	}
	if !found {
		s.why.note("No such key")
		return nil, false, nil
	}
	s.why.noteValue("Found:", v)
	if v, err = k.bury(v); err != nil {
		return nil, false, err
	}
	// Puppet asks the class once for each path of the level, and merges those equal answers.
	return s.combine(how, k, max(len(places), 1), func(int) (value.Value, bool, error) { return v, true, nil })
}

// classRequest describes a lookup to ruby/hiera3.rb.
func (s search) classRequest(l *level, k key, how strategy) (*value.Hash, error) {
	request := value.NewHash(0)
	set := func(name string, v value.Value) { request.Set(value.String(name), v) }
	set("backend", value.String(l.function))
	set("key", value.String(k.text))
	set("extra_levels", value.Strings(s.extraLevels))
	set("merge", how.forClass())
	if s.configVersion == 3 {
		text, err := s.files.Read(l.config)
		set("config", value.String(text))
		set("calling_class", value.String(s.callingClass()))
		return request, err
	}
	levels, err := s.classLevels()
	set("levels", levels)
	return request, err
}

// classLevels describes every hiera3_backend level of a version 5 configuration. Hiera 3 has one
// configuration for all its backends, so each of them sees the paths of all.
func (s search) classLevels() (value.Array, error) {
	global, err := s.layer(layerID{kind: globalLayer})
	if err != nil {
		return nil, err
	}
	var described value.Array
	for _, l := range global.hierarchy {
		if l.kind != version3Class {
			continue
		}
		places, err := s.locate(l)
		if err != nil {
			return nil, err
		}
		paths := value.Array{}
		for _, at := range places {
			if at.template != "" {
				paths = append(paths, value.String(strings.TrimSuffix(at.template, "."+l.function)))
			}
		}
		datadir, _, err := s.expandPath(l.datadir, inConfig)
		if err != nil {
			return nil, err
		}
		options, err := s.levelOptions(l)
		if err != nil {
			return nil, err
		}
		options = value.HashFrom(value.String("datadir"), value.String(datadir)).Merge(options)
		described = append(described, value.Array{value.String(l.function), paths, options})
	}
	return described, nil
}

// forClass gives the strategy in Hiera 3's words: a name, and the options of a deep merge.
func (how strategy) forClass() value.Array {
	name := [...]value.String{mergeFirst: "first", mergeUnique: "array", mergeHash: "native", mergeDeep: "deeper"}[how.kind]
	switch {
	case how.fromConfig:
		name = "configured"
	case how.lowerWins:
		name = "deep"
	}
	return value.Array{name, how.options.Clone()}
}

// lookUpForClass serves %{hiera(...)} and %{alias(...)} in the data of such a class, which see the global
// layer alone. The result is empty if there is no value.
func (s search) lookUpForClass(name string, extraLevels value.Value) (value.Value, error) {
	s.globalOnly = true
	if extraLevels != nil {
		s.extraLevels = texts(extraLevels)
	}
	v, found, err := s.find(name, nil)
	if !found {
		return value.Array{}, err
	}
	return value.Array{v}, err
}
