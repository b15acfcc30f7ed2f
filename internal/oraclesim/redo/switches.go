package redo

import "time"

// Switches make the simulator behave as badly as Oracle has been seen to, or
// might where nobody has measured. The zero value is the mildest database.
// A float64 is a probability.
type Switches struct {
	// The edges of a mining session.

	ChainedRows        float64 // a row change is two records with different SCNs
	ChainedRowFirstSCN bool    // its row carries the first record's SCN, not the last one's
	SilentCuts         bool    // a change cut by the session's edge vanishes, rather than come as UNSUPPORTED
	DropOrphanWrites   bool    // LOB writes whose locator row is outside the session vanish
	WithholdCommit     bool    // a COMMIT is not returned if its START is outside the session
	PartialCommitXID   bool    // such a COMMIT has a partial XID
	PartialUndoXID     float64 // an undo or ROLLBACK row has a partial XID even though its START was read
	FalseRollbacks     bool    // mined live, a partial rollback ends in a ROLLBACK row

	// What is on disk.

	FlushDelay           time.Duration // longest stay in the log buffer; a commit empties it
	LateRows             float64       // a transaction's records, START included, wait for its end or a log switch
	LateCommits          float64       // a COMMIT is numbered now and written later
	LateCommitDelay      time.Duration // the longest such delay; 3 s if zero
	LastRedoPassesCommit bool          // LAST_REDO_CHANGE# may pass a COMMIT that is not written yet
	Heartbeat            time.Duration // idle threads write a record, which gives no row, this often

	// Log files.

	RandomSwitches       float64       // the log switches before a record
	ArchiveDelay         time.Duration // longest wait until a full log is archived
	DuplicateDestination bool          // every log is archived to a second local destination
	RemoteDestination    bool          // and to a standby
	OldIncarnation       bool          // V$ARCHIVED_LOG lists logs from before a RESETLOGS
	SilentGaps           bool          // LogMiner reads across a missing log, rather than raise ORA-01291
	MissingSCNRows       bool          // it reports the hole with a MISSING_SCN row

	// Rows.

	SharedSCNs       float64 // a record has the SCN of the one before
	SCNJumps         float64 // the SCN jumps by millions before a record
	RepeatedRSIDs    bool    // up to 255 rows of one DELETE share RS_ID and SSN
	HugeSSN          bool    // SSN does not fit in 32 signed bits
	ReuseRowIDs      bool    // an insert takes the place of a deleted or undone row
	Noise            float64 // INTERNAL rows and SYS transactions come between the others
	OddMarkers       float64 // phantom STARTs, code 27 markers and THREAD# 0 commits precede a transaction
	ZeroStartSCN     float64 // V$TRANSACTION.START_SCN is 0
	CutCharacters    bool    // CSF pieces end inside multibyte characters
	NullPieces       float64 // a row is continued by a piece whose SQL_REDO is NULL
	UndoubledQuotes  bool    // short values of 32k columns have their quotes not doubled
	BinaryJSON       bool    // JSON is logged as binary LOB data, not as UNSUPPORTED
	SplitLOBRows     bool    // LOB rows are fragments even with NO_SQL_DELIMITER
	BlockLOBRows     bool    // LOB rows are whole blocks even without it
	UTF16Offsets     bool    // CLOB offsets and trim lengths count UTF-16 units, not code points
	TrimBeforeWrites bool    // BasicFile trims to 0 and then writes
	NoLocator        bool    // BasicFile with DISABLE STORAGE IN ROW logs writes and no locator row
	AnonymousClosers bool    // the INTERNAL row that closes a LOB statement has no table name
	NoClosers        bool    // that row is absent

	// Sessions.

	MiningBudget       int           // START_LOGMNR calls without END_LOGMNR before ORA-04036; 0 is no limit
	TransientErrors    float64       // a mining call fails with an error that a retry cures
	DroppedConnections float64       // a call of a user other than APP loses its connection
	SilentConnections  float64       // such a call is never answered
	UndoRetention      time.Duration // older flashback reads of changed tables give ORA-01555; 0 is for ever
	FlashbackBlur      time.Duration // flashback reads this soon after DDL give ORA-01466 too
}
