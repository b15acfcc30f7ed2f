package oracle

import (
	"errors"
	"fmt"

	"redotap/internal/change"
	"redotap/internal/fault"
)

// Need is a table whose changes must all reach redo.
type Need struct {
	Name change.Name
	// AllColumns asks for every column's old value, not only the primary key's.
	AllColumns bool
}

// Audit stops if the database, or a table that matches the patterns, could make
// changes that redo does not describe. It reports every such fault with its fix.
func (db *Database) Audit(patterns []change.Pattern, needs []Need) error {
	var faults []error
	report := func(format, subject, fix string) {
		faults = append(faults, fmt.Errorf(format+"; run: %s", subject, fix))
	}

	var forced, allLogged, keyLogged bool
	err := db.Query(SQL(`SELECT LOG_MODE, FORCE_LOGGING, SUPPLEMENTAL_LOG_DATA_MIN, SUPPLEMENTAL_LOG_DATA_PK,
		SUPPLEMENTAL_LOG_DATA_ALL FROM V$DATABASE`), func(r Row) error {
		if r.Text(0) != "ARCHIVELOG" {
			report("%s is not in ARCHIVELOG mode", db.Name, "ALTER DATABASE ARCHIVELOG (with the database mounted)")
		}
		if r.Text(2) == "NO" {
			report("%s has no supplemental logging", db.Name, "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA")
		}
		forced, keyLogged, allLogged = r.Text(1) == "YES", r.Text(3) == "YES", r.Text(4) == "YES"
		return nil
	})
	if err != nil {
		return err
	}

	// A table that is gone from the catalog has DDL on its way, so it is not judged.
	type facts struct {
		exists, all, key bool
		fixes            []string
	}
	tables := map[change.Name]*facts{}
	for _, need := range needs {
		tables[need.Name] = &facts{}
	}
	query := SQL("SELECT OWNER, TABLE_NAME, 'TABLE', LOGGING FROM DBA_TABLES WHERE ").Matching("OWNER", "TABLE_NAME", patterns)
	if !allLogged {
		query.Add(" UNION ALL SELECT OWNER, TABLE_NAME, 'GROUP', LOG_GROUP_TYPE FROM DBA_LOG_GROUPS WHERE ").Matching("OWNER", "TABLE_NAME", patterns)
	}
	if !forced {
		query.Add(" UNION ALL SELECT OWNER, TABLE_NAME, 'LOB', COLUMN_NAME FROM DBA_LOBS WHERE LOGGING = 'NO' AND ").
			Matching("OWNER", "TABLE_NAME", patterns)
		for _, view := range []string{"PARTITIONS", "SUBPARTITIONS"} {
			query.Add(" UNION ALL SELECT TABLE_OWNER, TABLE_NAME, 'PARTITION', PARTITION_NAME FROM DBA_TAB_", view, " WHERE LOGGING = 'NO' AND ").
				Matching("TABLE_OWNER", "TABLE_NAME", patterns)
			query.Add(" UNION ALL SELECT TABLE_OWNER, TABLE_NAME, 'LOB', COLUMN_NAME FROM DBA_LOB_", view, " WHERE LOGGING = 'NO' AND ").
				Matching("TABLE_OWNER", "TABLE_NAME", patterns)
		}
	}
	err = db.Query(query, func(r Row) error {
		f, detail := tables[nameAt(r)], r.Text(3)
		if f == nil {
			return nil
		}
		switch r.Text(2) {
		case "TABLE":
			if f.exists = true; detail == "NO" && !forced {
				f.fixes = append(f.fixes, "LOGGING")
			}
		case "GROUP":
			f.all, f.key = f.all || detail == "ALL COLUMN LOGGING", f.key || detail == "PRIMARY KEY LOGGING"
		case "LOB":
			f.fixes = append(f.fixes, "MODIFY LOB ("+Quote(detail)+") (NOCACHE LOGGING)")
		case "PARTITION":
			f.fixes = append(f.fixes, "MODIFY PARTITION "+Quote(detail)+" LOGGING")
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, need := range needs {
		f, alter := tables[need.Name], "ALTER TABLE "+qualified(need.Name)+" "
		if enough := allLogged || f.all || !need.AllColumns && (keyLogged || f.key); f.exists && !enough {
			report("%s lacks supplemental logging, so redo does not say which row an update changed",
				need.Name.String(), alter+"ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS")
		}
		for _, fix := range f.fixes {
			report("%s has a NOLOGGING segment, whose changes can bypass redo",
				need.Name.String(), alter+fix+" (or ALTER DATABASE FORCE LOGGING)")
		}
	}
	return fault.Stop.Wrap(errors.Join(faults...))
}

func qualified(n change.Name) string { return Quote(n.Owner) + "." + Quote(n.Table) }
