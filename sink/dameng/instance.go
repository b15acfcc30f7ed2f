package dameng

import (
	"cmp"
	"context"
	"errors"

	"redotap/internal/fault"
	"redotap/sink/sqlcore"
)

// instance has the settings of a server that change what a statement means.
type instance struct {
	schema  string // for tables whose target names none
	schemas []string
	// foldsCase and padsSpace say which different texts compare as equal.
	foldsCase, padsSpace bool
	emptyIsNull          bool
	gb18030              bool // else UTF-8
	pageSize             int64
	maxTimeScale         int
}

// The values of COMPATIBLE_MODE that matter here.
const (
	oracleMode = "2"
	mysqlMode  = "4"
)

func (i *instance) inspect(ctx context.Context, s *session) error {
	var current string
	var caseSensitive, charset int
	err := s.Query(ctx, "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), SF_GET_CASE_SENSITIVE_FLAG(), SF_GET_UNICODE_FLAG(), PAGE() FROM DUAL",
		func(row sqlcore.Row) error { return row.Scan(&current, &caseSensitive, &charset, &i.pageSize) })
	if err != nil {
		return err
	}
	if charset > 1 {
		return fault.Usage.Errorf("the instance has CHARSET=%d; the sink needs one created with 1 (UTF-8) or 0 (GB18030)", charset)
	}
	i.schema, i.foldsCase, i.gb18030 = cmp.Or(i.schema, current), caseSensitive == 0, charset == 0

	err = s.Query(ctx, "SELECT NAME FROM SYS.SYSOBJECTS WHERE TYPE$ = 'SCH'", func(row sqlcore.Row) error {
		i.schemas = append(i.schemas, "")
		return row.Scan(&i.schemas[len(i.schemas)-1])
	})
	if err != nil {
		return err
	}

	settings := map[string]string{}
	err = s.Query(ctx, "SELECT NAME, VALUE FROM V$PARAMETER WHERE NAME = 'BLANK_PAD_MODE' UNION ALL "+
		"SELECT PARA_NAME, PARA_VALUE FROM V$DM_INI WHERE PARA_NAME IN ('SPACE_COMPARE_MODE', 'COMPATIBLE_MODE', 'MY_STRICT_TABLES')",
		func(row sqlcore.Row) error {
			var name, value string
			err := row.Scan(&name, &value)
			settings[name] = value
			return err
		})
	if err != nil {
		return err
	}
	if settings["COMPATIBLE_MODE"] == mysqlMode && settings["MY_STRICT_TABLES"] != "1" {
		return fault.Usage.Errorf("with COMPATIBLE_MODE=4 the instance cuts long text in silence; set MY_STRICT_TABLES=1 in dm.ini")
	}
	i.padsSpace = settings["BLANK_PAD_MODE"] != "1" && settings["SPACE_COMPARE_MODE"] != "1"
	i.emptyIsNull = settings["COMPATIBLE_MODE"] == oracleMode

	// Older releases stop at microseconds.
	i.maxTimeScale = 9
	err = s.Query(ctx, "SELECT CAST(NULL AS TIMESTAMP(9)) FROM DUAL", func(sqlcore.Row) error { return nil })
	if _, refused := errors.AsType[*sqlcore.ServerError](err); refused {
		i.maxTimeScale, err = 6, nil
	}
	return err
}

// maxEntry is about the most bytes of an index entry, or of a row without
// USING LONG ROW: half a page, less its overhead.
func (i *instance) maxEntry() int64 { return i.pageSize/2 - max(200, i.pageSize/80) }
