package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"

	"redotap/internal/fault"
)

// DefaultFile is read when no file is named. It may be missing if the environment says everything.
const DefaultFile = "redotap.yaml"

// Load reads a YAML file, overlays the REDOTAP_ variables, and validates the result.
func Load(path string) (*Config, error) {
	file := cmp.Or(path, DefaultFile)
	v := viper.New()
	v.SetConfigFile(file)
	v.SetConfigType("yaml")
	v.SetEnvPrefix("REDOTAP")
	v.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	known := keys(reflect.TypeFor[Config](), "")
	for _, key := range known {
		v.MustBindEnv(key)
	}
	if err := v.ReadInConfig(); err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist) || !v.IsSet("source.url")) {
		return nil, fault.Usage.Errorf("read %s: %w", file, err)
	}

	c := &Config{Name: "redotap", StateDir: "state", Source: Source{StallTimeout: 10 * time.Minute}}
	var seen mapstructure.Metadata
	err := v.Unmarshal(c, func(d *mapstructure.DecoderConfig) {
		d.Metadata = &seen
		d.DecodeHook = mapstructure.ComposeDecodeHookFunc(
			shorthand, mapstructure.TextUnmarshallerHookFunc(), mapstructure.StringToTimeDurationHookFunc())
	})
	if err == nil {
		err = unknownKeys(seen.Unused, known)
	}
	if err == nil {
		err = c.complete()
	}
	if err != nil {
		return nil, fault.Usage.Errorf("%s: %w", file, err)
	}
	return c, nil
}

// shorthand lets a string stand for a table entry with only a name, or for a comma-separated list.
func shorthand(from, to reflect.Value) (any, error) {
	switch {
	case from.Kind() != reflect.String:
		return from.Interface(), nil
	case to.Type() == reflect.TypeFor[Table]():
		return map[string]string{"name": from.String()}, nil
	case to.Kind() == reflect.Slice:
		return strings.Split(from.String(), ","), nil
	}
	return from.Interface(), nil
}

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

func unknownKeys(unknown, known []string) error {
	slices.Sort(unknown)
	var faults []error
	for _, key := range unknown {
		candidates := slices.Clone(known)
		if entry, _, inList := strings.Cut(key, "]."); inList && strings.HasPrefix(key, "tables") {
			candidates = keys(reflect.TypeFor[Table](), entry+"].")
		} else if inList {
			candidates = keys(reflect.TypeFor[Schema](), entry+"].")
		}
		for _, k := range known { // a misspelt section
			if section, _, ok := strings.Cut(k, "."); ok {
				candidates = append(candidates, section)
			}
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
