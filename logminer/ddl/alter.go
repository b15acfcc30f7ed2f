package ddl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"redotap/internal/change"
)

var errKey = errors.New("it changes the primary key")

var (
	// storageWords begin clauses that change how rows are kept, not what they are.
	storageWords = []string{
		"MOVE", "SHRINK", "COALESCE", "LOGGING", "NOLOGGING", "PARALLEL", "NOPARALLEL", "CACHE", "NOCACHE", "COMPRESS",
		"NOCOMPRESS", "ROW STORE", "COLUMN STORE", "PCTFREE", "PCTUSED", "PCTTHRESHOLD", "INITRANS", "MAXTRANS", "STORAGE",
		"ALLOCATE", "DEALLOCATE", "READ", "MONITORING", "NOMONITORING", "MINIMIZE", "NOMINIMIZE", "INMEMORY", "NO INMEMORY",
		"MEMOPTIMIZE", "NO MEMOPTIMIZE", "FLASHBACK ARCHIVE", "NO FLASHBACK ARCHIVE", "RESULT_CACHE", "ANNOTATIONS",
		"DEFAULT COLLATION", "MODIFY LOB (", "ADD CLUSTERING BY", "MODIFY CLUSTERING BY", "DROP CLUSTERING",
		"DROP SUPPLEMENTAL LOG", // a row that then lacks its key stops by itself
	}
	// partitionWords begin statements that keep every partition and row.
	partitionWords = []string{
		"ADD PARTITION", "ADD SUBPARTITION", "MODIFY PARTITION", "MODIFY SUBPARTITION", "MODIFY DEFAULT ATTRIBUTES",
		"RENAME PARTITION", "RENAME SUBPARTITION", "SET INTERVAL", "SET PARTITIONING", "SET STORE IN",
		"SET SUBPARTITION TEMPLATE",
	}
	// columnClauses can follow a column's definition, and otherClauses anything else.
	columnClauses = []string{"ADD", "MODIFY", "DROP COLUMN", "DROP (", "DROP CONSTRAINT", "DROP PRIMARY KEY", "SET UNUSED"}
	otherClauses  = []string{"ADD", "MODIFY", "DROP", "SET UNUSED", "ENABLE", "DISABLE", "ROW ARCHIVAL", "NO ROW ARCHIVAL"}
)

// Altered returns the layout after an Alter. The error says why the statement cannot be followed.
func (s Statement) Altered(l Layout) (Layout, Fills, error) {
	l.Columns, l.Key = slices.Clone(l.Columns), slices.Clone(l.Key)
	l.Omitted, l.Unused = slices.Clone(l.Omitted), slices.Clone(l.Unused)
	t, fills := &s.rest, Fills{}
	switch {
	case t.has("INCLUDING ROWS"):
		return Layout{}, nil, errors.New("it filters the rows that it moves, which removes the others without logging them")
	case t.at("MODIFY PARTITION BY", "MODIFY NONPARTITIONED"):
		return Layout{}, nil, errors.New("it changes how the table is partitioned")
	case t.at("SPLIT", "MERGE", "COALESCE PARTITION", "COALESCE SUBPARTITION"):
		return Layout{}, nil, errors.New("it replaces partitions, whose earlier redo LogMiner may no longer tie to the table")
	case t.at("ILM"), l.Partitioned && t.at(partitionWords...), l.IndexOrganized && t.at("ADD OVERFLOW", "OVERFLOW"):
		return l, fills, nil
	}
	for !t.done() {
		if err := l.clause(t, fills); err != nil {
			return Layout{}, nil, err
		}
		t.until(otherClauses...)
	}
	return l, fills, nil
}

// clause reads a clause as far as it matters.
func (l *Layout) clause(t *tokens, fills Fills) error {
	switch {
	case t.take(storageWords...):
	case t.take("ADD"):
		return eachItem(t, func(item *tokens) error { return l.addClause(item, fills) })
	case t.at("MODIFY CONSTRAINT", "MODIFY PRIMARY KEY", "MODIFY UNIQUE", "ENABLE", "DISABLE",
		"DROP CONSTRAINT", "DROP PRIMARY KEY", "DROP UNIQUE", "DROP INDEX"):
		return l.constraint(t)
	case t.take("MODIFY"):
		return eachItem(t, l.modify)
	case t.take("SET UNUSED COLUMN", "SET UNUSED"):
		return eachItem(t, l.setUnused)
	case t.take("DROP UNUSED", "DROP COLUMNS CONTINUE"):
		l.reclaim()
	case t.take("DROP COLUMN"), t.at("DROP (") && t.take("DROP"):
		defer l.reclaim()
		return eachItem(t, l.setUnused)
	case t.take("RENAME COLUMN"):
		from, _, to := t.name(), t.take("TO"), t.name()
		return l.rename(from, to)
	case t.take("RENAME CONSTRAINT"):
		if from, _, to := t.name(), t.take("TO"), t.name(); l.isKey(from) && l.KeyName == "" {
			return errors.New("it renames a constraint that may be the primary key")
		} else if l.isKey(from) {
			l.KeyName = to
		}
	case t.at("DROP PARTITION", "DROP PARTITIONS", "DROP SUBPARTITION", "DROP SUBPARTITIONS"):
		return errors.New("it drops a partition, which removes rows without logging them")
	case t.at("TRUNCATE"):
		return errors.New("it truncates a partition, which removes rows without logging them")
	default:
		return fmt.Errorf("redotap does not follow ALTER TABLE ... %.30s", t.name())
	}
	return nil
}

// eachItem visits the "(a, b)" or the single "a" that a clause applies to.
func eachItem(t *tokens, do func(*tokens) error) error {
	items := t.list()
	if items == nil {
		items = []*tokens{t.until(columnClauses...)}
	}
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

// constraint reads a DROP, MODIFY, ENABLE or DISABLE, and refuses one that gives or takes the key.
func (l *Layout) constraint(t *tokens) error {
	verb := t.name()
	t.take("VALIDATE", "NOVALIDATE")
	if !t.take("PRIMARY KEY") && (!t.take("CONSTRAINT") || !l.isKey(t.name())) {
		return nil
	}
	if verb == "DROP" || verb == "DISABLE" || verb == "MODIFY" && t.has("DISABLE") || len(l.Key) == 0 {
		return errKey
	}
	return nil
}

func (l *Layout) isKey(constraint string) bool {
	return len(l.Key) > 0 && (constraint == l.KeyName || l.KeyName == "" && strings.HasPrefix(constraint, "SYS_C"))
}

func (l *Layout) addClause(t *tokens, fills Fills) error {
	if t.at(constraintWords...) {
		if t.has("PRIMARY KEY") {
			return errKey
		}
		return nil
	}
	switch d, err := l.add(t); {
	case err != nil:
		return err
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
	d.NotNull = d.NotNull || slices.Contains(l.Key, i)
	l.Columns[i] = d.Column
	return nil
}

func (l *Layout) rename(from, to string) error {
	if err := l.vacant(to); err != nil {
		return err
	} else if i := slices.Index(l.Omitted, from); i >= 0 {
		l.Omitted[i] = to
	} else if i = l.Index(from); i >= 0 {
		l.Columns[i].Name = to
	} else {
		return unknownColumn(from)
	}
	return nil
}

func (l *Layout) setUnused(t *tokens) error {
	name := t.name()
	if i := slices.Index(l.Omitted, name); i >= 0 {
		l.Omitted = slices.Delete(l.Omitted, i, i+1)
		return nil
	}
	i := l.Index(name)
	switch {
	case i < 0:
		return unknownColumn(name)
	case slices.Contains(l.Key, i):
		return errKey
	case l.Columns[i].Type == change.Opaque || l.Columns[i].Stored == 0:
		return fmt.Errorf("it drops %s, which is stored in hidden columns whose positions are not known", name)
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
