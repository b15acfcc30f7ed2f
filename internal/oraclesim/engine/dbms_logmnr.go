package engine

import (
	"slices"

	"redotap/internal/oraclesim/ora"
	"redotap/internal/oraclesim/query"
	"redotap/internal/oraclesim/redo"
	"redotap/internal/oraclesim/syntax"
)

// The options of ADD_LOGFILE.
const (
	newList    = 1
	removeFile = 2
	addFile    = 3
)

var logminerConstants = map[string]redo.Options{
	"DBMS_LOGMNR.NEW": newList, "DBMS_LOGMNR.REMOVEFILE": removeFile, "DBMS_LOGMNR.ADDFILE": addFile,
	"DBMS_LOGMNR.COMMITTED_DATA_ONLY":      redo.CommittedDataOnly,
	"DBMS_LOGMNR.SKIP_CORRUPTION":          redo.SkipCorruption,
	"DBMS_LOGMNR.DDL_DICT_TRACKING":        redo.DDLDictTracking,
	"DBMS_LOGMNR.DICT_FROM_ONLINE_CATALOG": redo.DictFromOnlineCatalog,
	"DBMS_LOGMNR.DICT_FROM_REDO_LOGS":      redo.DictFromRedoLogs,
	"DBMS_LOGMNR.NO_SQL_DELIMITER":         redo.NoSQLDelimiter,
	"DBMS_LOGMNR.PRINT_PRETTY_SQL":         redo.PrintPrettySQL,
	"DBMS_LOGMNR.CONTINUOUS_MINE":          redo.ContinuousMine,
	"DBMS_LOGMNR.NO_ROWID_IN_STMT":         redo.NoRowIDInStmt,
}

// mining is a session's LogMiner state.
type mining struct {
	files  []redo.File
	miner  *redo.Miner // nil until started, and again after the files change
	starts int         // since the last END_LOGMNR
}

// invokeLogMiner runs a procedure of DBMS_LOGMNR, and reports whether the call is one.
func (x *execution) invokeLogMiner(call *syntax.Call) bool {
	switch call.Name {
	case "DBMS_LOGMNR.ADD_LOGFILE":
		args := arguments(call, 1, "LOGFILENAME", "OPTIONS")
		x.changeFiles(x.env.String(x.eval(args[0])), x.integer(args[1], addFile))
	case "DBMS_LOGMNR.REMOVE_LOGFILE":
		x.changeFiles(x.env.String(x.eval(arguments(call, 1, "LOGFILENAME")[0])), removeFile)
	case "DBMS_LOGMNR.START_LOGMNR":
		args := arguments(call, 0, "STARTSCN", "ENDSCN", "STARTTIME", "ENDTIME", "DICTFILENAME", "OPTIONS")
		if args[2] != nil || args[3] != nil || args[4] != nil {
			ora.Raise(3001, "unimplemented feature: STARTTIME, ENDTIME and DICTFILENAME")
		}
		start, end := x.integer(args[0], 0), x.integer(args[1], 0)
		if start < 0 || end < 0 {
			ora.Raise(1281, "SCN range specified is invalid")
		}
		x.startMining(redo.Request{Start: redo.SCN(start), End: redo.SCN(end), Options: redo.Options(x.integer(args[5], 0))})
	case "DBMS_LOGMNR.END_LOGMNR":
		arguments(call, 0)
		if x.mining.files == nil && x.mining.starts == 0 {
			ora.Raise(1307, "no LogMiner session is currently active")
		}
		x.mining = mining{}
	default:
		return false
	}
	return true
}

func notInPDB() *ora.Error {
	return ora.New(65040, "operation not allowed from within a pluggable database")
}

func (x *execution) changeFiles(name string, option int) {
	if x.container.isPDB() {
		panic(notInPDB())
	}
	x.raiseFault(AtAddLogfile)
	m := &x.mining
	switch m.miner = nil; option {
	case removeFile:
		i := slices.IndexFunc(m.files, func(f redo.File) bool { return f.Name == name })
		if i < 0 {
			ora.Raise(1290, "cannot remove unlisted logfile %s", name)
		}
		m.files = slices.Delete(m.files, i, i+1)
		return
	case newList:
		m.files = nil
	case addFile:
	default:
		ora.Raise(1283, "Options specified is invalid")
	}
	file := x.db.redo.OpenFile(name)
	for _, other := range m.files {
		if other.Incarnation != file.Incarnation {
			ora.Raise(1287, "file %s is from a different database incarnation", name)
		} else if other.Log == file.Log {
			ora.Raise(1289, "cannot add duplicate logfile %s", name)
		}
	}
	m.files = append(m.files, file)
}

func (db *DB) checkOptions(options redo.Options) {
	const (
		harmless   = redo.DictFromOnlineCatalog | redo.NoSQLDelimiter | redo.NoRowIDInStmt | redo.SkipCorruption | redo.ContinuousMine
		dictionary = redo.DictFromRedoLogs | redo.DDLDictTracking
	)
	switch {
	case options&redo.ContinuousMine != 0 && db.config.Release >= Release19c:
		ora.Raise(44609, "CONTINUOUS_MINE is desupported for use with DBMS_LOGMNR.START_LOGMNR.")
	case options&dictionary != 0 && options&redo.DictFromOnlineCatalog != 0:
		ora.Raise(1298, "conflicting dictionary option")
	case options&dictionary != 0:
		ora.Raise(1371, "Complete LogMiner dictionary not found")
	case options&(redo.CommittedDataOnly|redo.PrintPrettySQL) != 0:
		ora.Raise(3001, "unimplemented feature: COMMITTED_DATA_ONLY and PRINT_PRETTY_SQL")
	case options&^harmless != 0:
		ora.Raise(1283, "Options specified is invalid")
	}
}

func (x *execution) startMining(request redo.Request) {
	db, m := x.db, &x.mining
	m.miner = nil
	db.checkOptions(request.Options)
	x.raiseFault(AtStartLogMiner)
	switch request.Files = m.files; {
	case x.container.isPDB() && db.config.Release < Release19c:
		panic(notInPDB())
	case x.container.isPDB():
		request.Only = &x.container.Container
		fallthrough
	case request.Options&redo.ContinuousMine != 0:
		request.Files = db.redo.FilesFor(request.Start, request.End)
	case len(m.files) == 0:
		ora.Raise(1292, "no log file has been specified for the current LogMiner session")
	}
	if m.starts++; db.redo.MiningBudget > 0 && m.starts > db.redo.MiningBudget {
		ora.Raise(4036, "PGA memory used by the instance exceeds PGA_AGGREGATE_LIMIT")
	}
	request.Live = map[*redo.Tx]bool{}
	for _, tx := range db.open {
		request.Live[tx.Tx] = true
	}
	miner := db.redo.Mine(request)
	for _, c := range db.containers {
		if c.closed && request.Only == nil && miner.Covers(&c.Container) {
			ora.Raise(16331, "container \"%s\" is not open", c.Name)
		}
	}
	m.miner = miner
	x.counters.miningSessions.Add(1)
}

// contents is V$LOGMNR_CONTENTS. Reading it needs no lock.
func (x *execution) contents() *query.Relation {
	reader := redo.Reader{
		Locale: x.locale, Zone: x.db.zone, Columns: redo.ContentsColumns(int(x.db.config.Release)),
		Dictionary: map[int64]*redo.Layout{redo.SystemTable.ID: redo.SystemTable},
		Scanned:    func(bytes int64) { x.counters.scanned.Add(bytes) },
	}
	for _, c := range x.db.containers {
		for _, t := range c.tables {
			reader.Dictionary[t.id] = t.layout
		}
	}
	miner := x.mining.miner
	relation := &query.Relation{Open: func(query.Access) query.Rows {
		if miner == nil {
			ora.Raise(1306, "dbms_logmnr.start_logmnr() must be invoked before selecting from v$logmnr_contents")
		}
		return miner.Scan(reader)
	}}
	for _, c := range reader.Columns {
		relation.Columns = append(relation.Columns, query.Column{Name: c.Name, Kind: c.Kind})
	}
	x.mines = true
	return relation
}
