package engine

import (
	"redotap/internal/oraclesim/ora"
	"redotap/internal/oraclesim/redo"
	"redotap/internal/oraclesim/syntax"
	"redotap/internal/oraclesim/value"
)

const maxLOB = 1 << 31

// invokeLOB runs a procedure of DBMS_LOB, and reports whether the call is one.
func (x *execution) invokeLOB(call *syntax.Call) bool {
	switch call.Name {
	case "DBMS_LOB.WRITE":
		args := arguments(call, 4, "LOB_LOC", "AMOUNT", "OFFSET", "BUFFER")
		lob := x.currentLOB(args[0])
		x.edit(lob, redo.Edit{Op: redo.OpWrite, At: x.positive(args[2]) - 1, Data: x.buffer(lob, args[3], args[1])})
	case "DBMS_LOB.WRITEAPPEND":
		args := arguments(call, 3, "LOB_LOC", "AMOUNT", "BUFFER")
		lob := x.currentLOB(args[0])
		x.edit(lob, redo.Edit{Op: redo.OpWrite, At: lob.value.Len(), Data: x.buffer(lob, args[2], args[1])})
	case "DBMS_LOB.APPEND":
		args := arguments(call, 2, "DEST_LOB", "SRC_LOB")
		lob := x.currentLOB(args[0])
		if data := x.env.Fit(x.eval(args[1]), lob.typ, lob.name); data.IsNull() {
			panic(invalidLocator())
		} else if data.Len() > 0 {
			x.edit(lob, redo.Edit{Op: redo.OpWrite, At: lob.value.Len(), Data: data})
		}
	case "DBMS_LOB.TRIM":
		args := arguments(call, 2, "LOB_LOC", "NEWLEN")
		lob, length := x.currentLOB(args[0]), x.integer(args[1], 0)
		if length < 0 || length > lob.value.Len() {
			ora.Raise(22926, "specified trim length is greater than current LOB value's length")
		}
		x.edit(lob, redo.Edit{Op: redo.OpTrim, At: length})
	case "DBMS_LOB.ERASE":
		args := arguments(call, 2, "LOB_LOC", "AMOUNT", "OFFSET")
		lob, at := x.currentLOB(args[0]), max(x.integer(args[2], 1), 1)-1
		amount := lob.value.Slice(at, x.positive(args[1])).Len()
		if x.assign(args[1], value.Int(int64(amount)), nil); amount > 0 {
			x.edit(lob, redo.Edit{Op: redo.OpErase, At: at, Data: value.Blank(lob.typ.Kind, amount)})
		}
	case "DBMS_LOB.CREATETEMPORARY":
		target := arguments(call, 2, "LOB_LOC", "CACHE", "DUR")[0]
		x.assign(target, value.LOB(x.declared(target).typ.Kind, ""), nil)
	case "DBMS_LOB.FREETEMPORARY":
		x.assign(arguments(call, 1, "LOB_LOC")[0], value.Value{}, nil)
	default:
		return false
	}
	return true
}

func invalidLocator() *ora.Error {
	return ora.New(6502, "PL/SQL: numeric or value error: invalid LOB locator specified: ORA-22275")
}

func (x *execution) positive(arg syntax.Expr) int {
	n := x.integer(arg, 0)
	if n < 1 || n > maxLOB {
		ora.Raise(21560, "argument is null, invalid, or out of range")
	}
	return n
}

func (x *execution) buffer(lob *variable, buffer, amount syntax.Expr) value.Value {
	data, n := x.env.Fit(x.eval(buffer), lob.typ, lob.name), x.positive(amount)
	if n > data.Len() {
		ora.Raise(21560, "argument 2 is null, invalid, or out of range")
	}
	return data.Slice(0, n)
}

// currentLOB returns a LOB variable. A locator's row must be locked, and the variable takes the row's latest value.
func (x *execution) currentLOB(target syntax.Expr) *variable {
	lob := x.declared(target)
	if l := lob.locator; l != nil {
		if x.tx == nil || int(l.slot) >= len(l.table.rows) || l.table.rows[l.slot] == nil ||
			l.table.rows[l.slot].Tx != x.tx.Tx && l.table.locks[l.slot] != x.tx.Tx || l.table.rows[l.slot].After == nil {
			ora.Raise(22920, "row containing the LOB value is not locked")
		}
		lob.value = l.table.column(l.column).In(l.table.rows[l.slot].After)
	}
	if !lob.value.Kind().IsLOB() {
		panic(invalidLocator())
	}
	return lob
}

func (x *execution) edit(lob *variable, e redo.Edit) {
	if e.Op == redo.OpTrim {
		lob.value = lob.value.Slice(0, e.At)
	} else {
		lob.value = x.editor.Write(lob.value, e.At, e.Data)
	}
	if l := lob.locator; l != nil {
		c, head := l.table.column(l.column), l.table.rows[l.slot]
		row := l.table.widened(head.After)
		row[c.Slot] = lob.value
		x.db.redo.LogEdit(x.newWriter(l.table, []*column{c}).store(l.slot, head.Segment, row), e)
	}
}
