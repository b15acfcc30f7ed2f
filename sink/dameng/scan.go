package dameng

import (
	"database/sql"
	"fmt"

	"redotap/sink/sqlcore"
)

// Value scans any column as a string. For a LOB the driver gives a handle rather
// than the content, which database/sql cannot convert.
type Value struct{ sql.NullString }

// The handles count from 1.
type (
	clob interface {
		GetLength() (int64, error)
		ReadString(position, length int) (string, error)
	}
	blob interface {
		GetLength() (int64, error)
		ReadAt(position int, into []byte) (int, error)
	}
)

// Scan implements sql.Scanner.
func (v *Value) Scan(from any) (err error) {
	var length int64
	v.String, v.Valid = "", true
	switch handle := from.(type) {
	case clob:
		if length, err = handle.GetLength(); length > 0 {
			v.String, err = handle.ReadString(1, int(length))
		}
	case blob:
		if length, err = handle.GetLength(); length > 0 {
			content := make([]byte, length)
			var n int
			if n, err = handle.ReadAt(1, content); n == len(content) {
				v.String, err = string(content), nil
			} else if err == nil {
				err = fmt.Errorf("read %d bytes of a BLOB of %d", n, length)
			}
		}
	default:
		return v.NullString.Scan(from)
	}
	return classify(err)
}

// row reads strings and bytes through Value. A NULL is "" or nil.
type row struct{ sqlcore.Row }

func (r row) Scan(into ...any) error {
	values, fields := make([]Value, len(into)), make([]any, len(into))
	for i, field := range into {
		switch fields[i] = field; field.(type) {
		case *string, *[]byte:
			fields[i] = &values[i]
		}
	}
	err := r.Row.Scan(fields...)
	for i, field := range into {
		switch field := field.(type) {
		case *string:
			*field = values[i].String
		case *[]byte:
			if *field = nil; values[i].Valid {
				*field = []byte(values[i].String)
			}
		}
	}
	return err
}
