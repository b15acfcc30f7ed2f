package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// keys lists the settings of a struct, such as source.url.
func keys(t reflect.Type, prefix string) (all []string) {
	for field := range t.Fields() {
		switch name := field.Tag.Get("mapstructure"); {
		case name == ",squash":
			all = append(all, keys(field.Type, prefix)...)
		case field.Type.Kind() == reflect.Struct && field.Type.Field(0).Tag != "":
			all = append(all, keys(field.Type, prefix+name+".")...)
		default:
			all = append(all, prefix+name)
		}
	}
	return all
}

func sections(keys []string) (all []string) {
	for _, key := range keys {
		if section, _, ok := strings.Cut(key, "."); ok {
			all = append(all, section)
		}
	}
	return all
}

var plainKey = regexp.MustCompile(`^[\pL\pN_.\[\] -]+$`)

func unknownKeys(unknown, known []string) error {
	slices.Sort(unknown)
	var faults []error
	for _, key := range unknown {
		if !plainKey.MatchString(key) { // it may be a piece of a URL, so it is not shown
			faults = append(faults, errors.New("a key is not a plain word; put a space after each key's colon, and quotes around a URL"))
			continue
		}
		candidates := slices.Concat(known, sections(known))
		if entry, _, inList := strings.Cut(key, "]."); inList && strings.HasPrefix(key, "tables") {
			candidates = keys(reflect.TypeFor[Table](), entry+"].")
		} else if inList {
			candidates = keys(reflect.TypeFor[Schema](), entry+"].")
		}
		last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
		distance := func(candidate string) int { // the right word in the wrong section is close too
			return min(levenshtein.ComputeDistance(key, candidate), 1+levenshtein.ComputeDistance(last(key), last(candidate)))
		}
		nearest := slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
		faults = append(faults, fmt.Errorf("unknown key %s; did you mean %s?", key, nearest))
	}
	return errors.Join(faults...)
}
