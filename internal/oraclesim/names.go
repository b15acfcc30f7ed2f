package oraclesim

import (
	"redotap/internal/oraclesim/engine"
	"redotap/internal/oraclesim/ora"
	"redotap/internal/oraclesim/redo"
)

// The types of the inner packages that tests need, so that they import only this one.
type (
	// Config describes a database.
	Config = engine.Config
	// Release is a major version of Oracle.
	Release = engine.Release
	// Topology says whether the database has containers.
	Topology = engine.Topology
	// Switches are standing misbehaviour.
	Switches = redo.Switches
	// Fault is one-off misbehaviour.
	Fault = engine.Fault
	// Meters say what clients have cost.
	Meters = engine.Meters
	// LogInfo describes a log.
	LogInfo = engine.LogInfo
	// SCN is a system change number.
	SCN = redo.SCN
	// XID identifies a transaction within a container.
	XID = redo.XID
	// Transaction is a committed transaction.
	Transaction = engine.Transaction
	// Change is what one statement did to one row.
	Change = engine.Change
	// Op is the kind of a Change.
	Op = engine.Op
	// Table is a table's committed content.
	Table = engine.Table
	// Column describes a column of a Table.
	Column = engine.Column
	// Row maps column names to values.
	Row = engine.Row
	// Value is a value in its canonical text form, or NULL.
	Value = engine.Value
	// Error is an ORA- error.
	Error = ora.Error
)

// The constants of those types.
const (
	Release11g  = engine.Release11g
	Release12c  = engine.Release12c
	Release19c  = engine.Release19c
	Release23ai = engine.Release23ai

	NonCDB = engine.NonCDB
	CDB    = engine.CDB
	PerPDB = engine.PerPDB

	Insert = engine.Insert
	Update = engine.Update
	Delete = engine.Delete

	AtCall          = engine.AtCall
	AtLogon         = engine.AtLogon
	AtAddLogfile    = engine.AtAddLogfile
	AtStartLogMiner = engine.AtStartLogMiner
	AtMiningFetch   = engine.AtMiningFetch
	AtFlashback     = engine.AtFlashback

	RaiseError     = engine.RaiseError
	DropConnection = engine.DropConnection
	GoSilent       = engine.GoSilent
	EmptyBatch     = engine.EmptyBatch
	ReuseLogs      = engine.ReuseLogs

	Purged   = engine.Purged
	Removed  = engine.Removed
	Unlisted = engine.Unlisted
)

// Code returns the ORA code of an error from a direct session, or 0 if it has none.
func Code(err error) int { return ora.Code(err) }
