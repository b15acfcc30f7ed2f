package ddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
)

// Layout is a table with every stored column, and what more it takes to follow its DDL.
// Its Omitted columns are the virtual ones.
type Layout struct {
	change.Table
	// KeyName is the primary key's constraint, or "" if Oracle chose a name that we never saw.
	KeyName string `json:"key_name,omitempty"`
	// Unused has the stored positions of columns that were set unused.
	Unused []int           `json:"unused,omitempty"`
	LastID change.ColumnID `json:"last_id"`

	Partitioned    bool `json:"partitioned,omitempty"`
	IndexOrganized bool `json:"index_organized,omitempty"`
}

// Fills has the value that existing rows gain in each added column, if not NULL.
type Fills = map[change.ColumnID]change.Value

var errKey = errors.New("it changes the primary key")

// constraintWords begin an item of a column list that is not a column.
var constraintWords = []string{"CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "SUPPLEMENTAL"}

// Created returns the layout that a Create makes. It fails for one that also fills the table.
func (s Statement) Created() (Layout, error) {
	t := &s.rest
	items := t.list()
	if len(items) == 0 || t.has("AS", "SELECT") || t.has("AS", "WITH") || t.has("AS", "(") {
		return Layout{}, errors.New("it is not a plain list of columns")
	}
	l := Layout{Partitioned: t.has("PARTITION", "BY"), IndexOrganized: t.has("ORGANIZATION", "INDEX")}
	var key []*tokens
	for _, item := range items {
		if item.at(constraintWords...) {
			name := ""
			if item.take("CONSTRAINT") {
				name = item.name()
			}
			if item.take("PRIMARY", "KEY") && !item.has("DISABLE") {
				key, l.KeyName = item.list(), name
			}
		} else if d := l.add(item); d.key {
			l.Key, l.KeyName = []int{len(l.Columns) - 1}, d.keyName
		}
	}
	for _, name := range key {
		i := l.Index(name.name())
		if i < 0 {
			return Layout{}, errors.New("its key has a column that is not stored")
		}
		l.Key, l.Columns[i].NotNull = append(l.Key, i), true
	}
	if len(l.Columns) == 0 || slices.ContainsFunc(l.Key, func(i int) bool { return i < 0 }) {
		return Layout{}, errors.New("it has no stored column")
	}
	if l.IndexOrganized { // the key is stored first
		order := slices.Clone(l.Key)
		for i := range l.Columns {
			if !slices.Contains(l.Key, i) {
				order = append(order, i)
			}
		}
		for place, i := range order {
			l.Columns[i].Stored = place + 1
		}
	}
	return l, nil
}

func (l *Layout) add(t *tokens) definition {
	name := t.name()
	d := readColumn(t, change.Column{Name: name, Type: change.Opaque})
	if d.virtual {
		l.Omitted = append(l.Omitted, d.Name)
		return d
	}
	l.LastID++
	l.Width++
	d.ID, d.Stored = l.LastID, l.Width
	for i := range l.Columns {
		if c := &l.Columns[i]; c.Type == change.Long || c.Type == change.LongRaw { // always stored last
			c.Stored, d.Stored = d.Stored, c.Stored
		}
	}
	l.Columns = append(l.Columns, d.Column)
	return d
}

// storageWords begin ALTER TABLE clauses that change how rows are kept, not what they are.
var storageWords = []string{
	"MOVE", "SHRINK", "COALESCE", "LOGGING", "NOLOGGING", "PARALLEL", "NOPARALLEL", "CACHE", "NOCACHE", "COMPRESS",
	"NOCOMPRESS", "PCTFREE", "PCTUSED", "INITRANS", "STORAGE", "ALLOCATE", "DEALLOCATE", "READ", "MONITORING",
	"NOMONITORING", "INMEMORY", "NO", "RESULT_CACHE", "FLASHBACK", "ANNOTATIONS", "LOB",
}

// Altered returns the layout after an Alter. The error says why the statement cannot be followed.
func (s Statement) Altered(l Layout) (Layout, Fills, error) {
	l.Columns, l.Key = slices.Clone(l.Columns), slices.Clone(l.Key)
	l.Omitted, l.Unused = slices.Clone(l.Omitted), slices.Clone(l.Unused)
	fills := Fills{}
	for t := &s.rest; !t.done(); {
		if err := l.clause(t, fills); err != nil {
			return Layout{}, nil, err
		}
	}
	return l, fills, nil
}

func (l *Layout) clause(t *tokens, fills Fills) error {
	// items reads the "(a, b)" or the single "a" that a clause applies to.
	items := func() []*tokens {
		if t.at("(") {
			defer t.until("ADD", "MODIFY", "DROP")
			return t.list()
		}
		return []*tokens{t.until("ADD", "MODIFY")}
	}
	switch {
	case t.take("ADD"):
		if t.at("PARTITION", "SUBPARTITION", "OVERFLOW") {
			break
		}
		return each(items(), func(item *tokens) error { return l.addClause(item, fills) })
	case t.take("MODIFY"):
		if t.at("CONSTRAINT", "PRIMARY", "UNIQUE") {
			return l.constraint(t)
		} else if t.has("PARTITION", "BY") {
			return errors.New("it partitions the table")
		} else if !t.at("PARTITION", "SUBPARTITION", "LOB", "DEFAULT") {
			return each(items(), l.modify)
		}
	case t.take("DROP", "UNUSED"), t.take("DROP", "COLUMNS", "CONTINUE"):
		l.reclaim()
	case t.take("DROP", "SUPPLEMENTAL"): // a row that then lacks its key stops by itself
	case t.take("SET", "UNUSED"):
		t.take("COLUMN")
		return each(items(), l.setUnused)
	case t.take("DROP"):
		if t.take("COLUMN") || t.at("(") {
			defer l.reclaim()
			return each(items(), l.setUnused)
		} else if t.at("PARTITION", "SUBPARTITION", "PARTITIONS") {
			return errors.New("it drops a partition, which removes rows without logging them")
		}
		return l.constraint(t)
	case t.take("RENAME", "COLUMN"):
		from, _, to := t.name(), t.take("TO"), t.name()
		if i := slices.Index(l.Omitted, from); i >= 0 {
			l.Omitted[i] = to
		} else if i = l.Index(from); i >= 0 {
			l.Columns[i].Name = to
		} else {
			return unknownColumn(from)
		}
	case t.take("RENAME", "CONSTRAINT"):
		if from, _, to := t.name(), t.take("TO"), t.name(); l.isKey(from) {
			l.KeyName = to
		}
	case t.take("ENABLE"), t.take("DISABLE"):
		_ = t.take("VALIDATE") || t.take("NOVALIDATE")
		return l.constraint(t)
	case t.take("TRUNCATE"):
		return errors.New("it truncates a partition, which removes rows without logging them")
	case t.at("RENAME"), t.at(storageWords...):
	default:
		return fmt.Errorf("redotap does not follow ALTER TABLE ... %.30s", t.name())
	}
	t.until("ADD", "MODIFY", "DROP")
	return nil
}

func each(items []*tokens, do func(*tokens) error) error {
	for _, item := range items {
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}

func unknownColumn(name string) error {
	return fmt.Errorf("it names a column %.30q that the table is not known to have", name)
}

// constraint reads the subject of a DROP, MODIFY, ENABLE or DISABLE.
func (l *Layout) constraint(t *tokens) error {
	if t.take("PRIMARY", "KEY") || t.take("CONSTRAINT") && l.isKey(t.name()) {
		return errKey
	}
	_ = t.find("DROP", "INDEX")
	t.until("ADD", "MODIFY", "DROP", "ENABLE", "DISABLE")
	return nil
}

func (l *Layout) isKey(constraint string) bool {
	return len(l.Key) > 0 && (constraint == l.KeyName || l.KeyName == "" && strings.HasPrefix(constraint, "SYS_C"))
}

func (l *Layout) addClause(t *tokens, fills Fills) error {
	if t.at(constraintWords...) {
		if !t.at("SUPPLEMENTAL") && t.has("PRIMARY", "KEY") {
			return errKey
		}
		return nil
	}
	switch d := l.add(t); {
	case d.key:
		return errKey
	case d.virtual:
	case d.fill.State == change.Stale:
		return fmt.Errorf("existing rows gain a value in %s that only Oracle can compute", d.Name)
	case d.fill.Present():
		fills[d.ID] = d.fill
	}
	return nil
}

func (l *Layout) modify(t *tokens) error {
	name := t.name()
	i := l.Index(name)
	if slices.Contains(l.Omitted, name) {
		return nil
	} else if i < 0 {
		return unknownColumn(name)
	}
	was := l.Columns[i]
	d := readColumn(t, was)
	switch {
	case d.key:
		return errKey
	case d.Type != was.Type || d.National != was.National:
		return fmt.Errorf("it changes the type of %s", name)
	case d.Type == change.Char && d.Length != was.Length:
		return fmt.Errorf("it pads the stored values of %s", name)
	}
	d.Extended = d.Extended || was.Extended
	l.Columns[i] = d.Column
	return nil
}

func (l *Layout) setUnused(t *tokens) error {
	name := t.name()
	if i := slices.Index(l.Omitted, name); i >= 0 {
		l.Omitted = slices.Delete(l.Omitted, i, i+1)
		return nil
	}
	i := l.Index(name)
	if i < 0 {
		return unknownColumn(name)
	} else if slices.Contains(l.Key, i) {
		return errKey
	}
	l.Unused = append(l.Unused, l.Columns[i].Stored)
	l.Columns = slices.Delete(l.Columns, i, i+1)
	for k := range l.Key {
		if l.Key[k] > i {
			l.Key[k]--
		}
	}
	return nil
}

// reclaim closes the gaps of unused columns, as Oracle does whenever it drops one.
func (l *Layout) reclaim() {
	for i := range l.Columns {
		stored := l.Columns[i].Stored
		for _, gap := range l.Unused {
			if gap < stored {
				l.Columns[i].Stored--
			}
		}
	}
	l.Width, l.Unused = l.Width-len(l.Unused), nil
}
